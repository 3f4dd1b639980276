/* Light markers in a target that may not read the time-stamp counter: they trap, and BPF times
 * them. */
#include "engine/run.h"

#include "engine/light.h"
#include "kernel/stray_traps.h"

static int lay_out_again(struct catalog *catalog, struct image *image)
{
	int status = 0;

	ARRAY_EACH(layout, &image->layouts) {
		struct file *file = layout->file;

		status = status ?: catalog_lay_out(catalog, image, file, layout);
		if (!status && file->shared.file)
			status = catalog_lay_out(catalog, image, file, &file->shared);
	}
	return status;
}

static int make_markers_trap(struct run *run)
{
	int status = 0;

	if (run->catalog.markers_trap)
		return 0;
	run->catalog.markers_trap = true;
	run->catalog.costs = light_trap_costs(run->catalog.costs.has_fast_nop);
	ARRAY_EACH(image, &run->catalog.images)
		status = status ?: lay_out_again(&run->catalog, *image);
	status = status ?: placement_apply(&run->placement);
	scope_await_dropped(run->kernel);
	kernel_control(run->kernel)->markers_trap = true;
	return status;
}

int no_tsc_take_notice(struct run *run, const struct notice *notice)
{
	pid_t tid = (pid_t)notice->tid;
	enum interruption stop = notice->detail ? NOT_INTERRUPTED : ptrace_stop_interrupt(tid);
	int status;

	if (stop != NOT_INTERRUPTED)
		kernel_answer(run->kernel, tid);
	status = make_markers_trap(run);
	/* Without the probes, the markers are off. */
	if (status) {
		placement_close(&run->placement);
		scope_await_dropped(run->kernel);
	}
	if (stop == INTERRUPTED_UNTRACED)
		ptrace_stop_release(tid, tid != run->command.launch.pid);
	if (notice->detail)
		kill((pid_t)notice->pid, SIGCONT);
	return status;
}

int no_tsc_check_adopted(struct run *run)
{
	return kernel_control(run->kernel)->has_adopted_no_tsc ? make_markers_trap(run) : 0;
}

/* Light markers in a target that may not read the time-stamp counter: they trap, and BPF times
 * them. */
#include "engine/run.h"

#include "costs/light.h"
#include "kernel/stray_traps.h"

static int lay_out_again(struct binaries *binaries, struct file_set *file_set)
{
	int status = 0;

	ARRAY_EACH(file_plan, &file_set->plans) {
		struct file *file = file_plan->file;

		status = status ?: binaries_plan_file(binaries, file_set, file, file_plan);
		if (!status && file->system_wide.file)
			status = binaries_plan_file(binaries, file_set, file, &file->system_wide);
	}
	return status;
}

static int make_markers_trap(struct run *run)
{
	int status = 0;

	if (run->binaries.markers_trap)
		return 0;
	run->binaries.markers_trap = true;
	run->binaries.costs = light_trap_costs(run->binaries.costs.has_fast_nop);
	ARRAY_EACH(file_set, &run->binaries.file_sets)
		status = status ?: lay_out_again(&run->binaries, *file_set);
	status = status ?: placement_apply(&run->placement);
	scope_await_dropped(run->kernel);
	kernel_control(run->kernel)->markers_trap = true;
	return status;
}

int no_tsc_take_event(struct run *run, const struct ring_event *event)
{
	pid_t tid = (pid_t)event->tid;
	enum interruption stop = event->detail ? NOT_INTERRUPTED : ptrace_stop_interrupt(tid);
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
	if (event->detail)
		kill((pid_t)event->pid, SIGCONT);
	return status;
}

int no_tsc_check_adopted(struct run *run)
{
	return kernel_control(run->kernel)->has_adopted_no_tsc ? make_markers_trap(run) : 0;
}

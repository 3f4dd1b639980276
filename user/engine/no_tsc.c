/* Light markers in a target that may not read the time-stamp counter: they trap, and BPF times
 * them. */
#include "engine/run.h"

#include "kernel/control.h"
#include "kernel/stray_traps.h"
#include "kernel/uprobes.h"

static int make_markers_trap(struct run *run)
{
	int status;

	if (run->binaries.markers_trap)
		return 0;
	status = binaries_make_markers_trap(&run->binaries)
			 ?: placement_apply(run->placement, SYSTEM_WIDE_FIRST);
	uprobes_await_detached(run->kernel);
	control_make_markers_trap(run->kernel);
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
		placement_detach(run->placement);
		uprobes_await_detached(run->kernel);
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

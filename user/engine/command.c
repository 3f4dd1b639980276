/* Starts the command, and checks that the regions are of use in it. */
#include "engine/run.h"

#include "base/clock.h"
#include "base/ulimits.h"
#include "kernel/control.h"
#include "kernel/sleeps.h"
#include "target/process_traits.h"

static int trace_command(struct run *run)
{
	pid_t pid = run->command.launch.pid;
	int status = placement_add(run->placement, process_new_command(pid, clock_ns(CLOCK_MONOTONIC))) ?:
		sleeps_watch(run->kernel) ?: ptrace_stop_seize(pid, request_tracks_growth(run->request));

	if (!status)
		return 0;
	command_cancel(run);
	return error_system(run->error, status, "cannot stop %s with ptrace until it is probed",
			    run->request->command[0]);
}

int command_start(struct run *run)
{
	const struct request *request = run->request;
	struct command *command = &run->command;
	int status;

	control_adopt_next(run->kernel, true);
	status = launch_prepare(request->command, request->user, &command->inheritance,
				&command->launch, run->error);
	control_adopt_next(run->kernel, false);
	if (!status && follows_files(run))
		status = trace_command(run);
	if (!status)
		launch_go(&command->launch);
	return status;
}

void command_cancel(struct run *run)
{
	ptrace_stop_kill(run->command.launch.pid);
	run->command.launch.pid = 0;
}

bool command_needs_ptrace(const struct run *run, const struct process *process)
{
	return placement_needs_ptrace(process) ||
	       (request_tracks_growth(run->request) &&
		!(process->file_set->traits & PROCESS_USES_PTRACE));
}

void command_trace_again(struct run *run)
{
	for (size_t i = 0; run->request->command && i < placement_process_count(run->placement);
	     i++) {
		struct process *process = placement_process_at(run->placement, i);

		if (process->file_set && !process->is_traced && command_needs_ptrace(run, process))
			process_set_traced(
				process,
				ptrace_stop_seize_process(
					process->pid, request_tracks_growth(run->request)) == 0);
	}
}

int command_check(struct run *run, const struct process *process)
{
	int status;

	if (!run->request->command || run->command.is_checked)
		return 0;
	run->command.is_checked = true;
	status = ulimits_check(SPARE_FDS, run->error)
			 ?: check_regions(run, 0, process->file_set->traits & PROCESS_LOADS_CODE);
	if (!status && run->request->dry_run)
		status = show_sites(run);
	if (status || run->request->dry_run)
		command_cancel(run);
	return status;
}

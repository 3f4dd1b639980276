/* The launched command: starts it, and probes each of its programs before that runs. */
#include "engine/run.h"

#include "base/clock.h"
#include "base/ulimits.h"
#include "kernel/sleeps.h"
#include "kernel/tables.h"
#include "target/process_traits.h"
#include "target/ptrace_stop.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
	LAST_SWITCH_TRIES = 100,
	LAST_SWITCH_PAUSE_US = 100,
	/* Each wait scans all that is traced. A further thread runs free, and coverage shows it. */
	TRACED_THREAD_LIMIT = 512,
	EVENT_BATCH = 256,
};

int command_start(struct run *run)
{
	const struct request *request = run->request;
	volatile struct control *control = kernel_control(run->kernel);
	struct launch *launch = &run->command.launch;
	int status;

	control->adopt_next = true;
	status = launch_prepare(request->command, request->user, &run->command.inheritance, launch,
				run->error);
	control->adopt_next = false;
	if (!status && (request->regions.count || run->placement.see_files)) {
		struct process *process =
			placement_touch(&run->placement, launch->pid, clock_ns(CLOCK_MONOTONIC));

		status = process ? sleeps_watch(run->kernel) ?: ptrace_stop_seize(launch->pid) : -ENOMEM;
		if (status) {
			command_cancel(run);
			return error_system(run->error, status,
					    "cannot hold %s with ptrace until it is probed",
					    request->command[0]);
		}
		process->is_traced = process->is_before_exec = true;
	}
	if (!status)
		launch_go(launch);
	return status;
}

void command_cancel(struct run *run)
{
	pid_t pid = run->command.launch.pid;

	kill(pid, SIGKILL);
	/* Its traced threads must be reaped before it can be. */
	for (pid_t ended = 0; ended != pid && ended >= 0;)
		ended = waitpid(-1, nullptr, __WALL);
	run->command.launch.pid = 0;
}

void command_hold_again(struct run *run)
{
	ARRAY_EACH(each, &run->placement.processes) {
		struct process *process = *each;

		if (run->request->command && process->file_set && !process->is_traced &&
		    placement_needs_hold(process))
			process->is_traced = ptrace_stop_seize_process(process->pid) == 0;
	}
}

/* The process that a stop is for, or NULL. The tool's own signal is taken out of the event. */
static struct process *claim_stop(struct run *run, struct child_event *event)
{
	struct command *command = &run->command;

	if (event->change != CHILD_SIGNALLED)
		return placement_find(&run->placement, event->tid);
	ARRAY_EACH(hold, &command->holds)
		if (hold->tid == event->tid && hold->signal == event->signal) {
			pid_t pid = hold->pid;

			*hold = command->holds.items[--command->holds.count];
			if (ptrace_stop_signal_is_from_kernel(event))
				event->signal = 0;
			return placement_find(&run->placement, pid);
		}
	return nullptr;
}

int command_check(struct run *run, const struct process *process)
{
	int status;

	if (!run->request->command || run->command.is_checked)
		return 0;
	run->command.is_checked = true;
	status = ulimits_check(SPARE_FDS, run->error)
			 ?: follow_check_regions(run, 0, process->file_set->traits & PROCESS_LOADS_CODE);
	if (!status && run->request->dry_run)
		status = follow_show_sites(run);
	if (status || run->request->dry_run)
		command_cancel(run);
	return status;
}

/* The time that it took to probe the command is no part of the run, or of -d. */
static void delay_start(struct run *run, uint64_t ns)
{
	collector_delay_start(&run->collector, ns);
	if (run->request->duration_ns)
		run->end_ns += ns;
}

static int probe_held(struct run *run, struct process *process)
{
	bool was_inert = process->probed && process->probed->is_inert;
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
	bool is_start = !run->command.is_checked;
	int status = process->is_fresh_fork ? 0 : placement_look(&run->placement, process, false);

	/* The loader goes on. Its next library is a hold again, and nothing else runs till then. */
	if (status == -EAGAIN)
		process->will_stop = false;
	if (is_start && (status == -EMFILE || status == -ENOMEM))
		command_cancel(run);
	if (is_start && status == -EMFILE)
		return status;
	if (status)
		return status == -ENOMEM ? status : 0;
	status = follow_probe(run, process, process->will_stop);
	if (status || !run->is_measuring)
		return status;
	if (is_start)
		delay_start(run, clock_ns(CLOCK_MONOTONIC) - began_ns);
	process->is_traced = placement_needs_hold(process);
	/* It must not go on under a uretprobe that is no longer safe. */
	if (was_inert && !process->file_set->is_inert)
		scope_await_dropped(run->kernel);
	return 0;
}

static bool should_release(struct command *command, const struct child_event *event,
			   const struct process *process)
{
	if (process)
		return !process->is_traced;
	if (event->change != CHILD_BORN)
		return false;
	if (command->traced_threads == TRACED_THREAD_LIMIT)
		return true;
	command->traced_threads++;
	return false;
}

/* A thread whose call is being restarted stays traced until that ends. */
static void resume(struct run *run, const struct child_event *event, const struct process *process,
		   bool is_over)
{
	struct command *command = &run->command;
	struct traced_sleep sleep =
		run->kernel ? sleeps_take(run->kernel, event->tid) : (struct traced_sleep){};

	if (restarts_take_event(&command->restarts, event, &sleep))
		ptrace_stop_resume(event, RESUME_TO_CALL);
	else if (is_over || should_release(command, event, process))
		ptrace_stop_resume(event, RESUME_RELEASED);
	else
		ptrace_stop_resume(event, RESUME_TRACED);
}

static int find_live_command(void *context, const void *key, const void *value)
{
	const struct aggregate *aggregate = value;

	(void)key;
	return (pid_t)aggregate->pid == *(pid_t *)context && aggregate->live_threads ? -EBUSY : VISIT_KEEP;
}

/* Its parent learns of a process's end just before its last counts are in. */
static void end_command(struct run *run, const struct child_event *event)
{
	run->command.exit_status = launch_exit_status(event->wait_status);
	run->command.signal = WIFSIGNALED(event->wait_status) ? WTERMSIG(event->wait_status) : 0;
	for (int try = 0;
	     run->is_measuring && try < LAST_SWITCH_TRIES &&
	     table_scan(run->kernel, TABLE_AGGREGATES, find_live_command, &run->command.launch.pid);
	     try++)
		usleep(LAST_SWITCH_PAUSE_US);
	run->end_ns = 0;
}

int command_follow(struct run *run)
{
	struct child_event event;
	int status = 0, events = 0;

	for (;
	     !status && events < EVENT_BATCH && run->command.launch.pid && ptrace_stop_next_event(&event);
	     events++) {
		bool is_command = event.tid == run->command.launch.pid;
		struct process *process;

		if (is_command)
			run->command.is_stopped =
				event.change == CHILD_STOPPED || event.change == CHILD_SUSPENDED;
		if (is_command && event.change == CHILD_ENDED)
			end_command(run, &event);
		if (event.change == CHILD_ENDED && run->command.traced_threads)
			run->command.traced_threads--;
		if (event.change == CHILD_ENDED)
			restarts_take_event(&run->command.restarts, &event, nullptr);
		if (event.change == CHILD_ENDED || event.change == CHILD_STOPPED)
			continue;
		/* A stop's event was sent before it. */
		status = run->is_measuring ? follow_events(run) : 0;
		process = claim_stop(run, &event);
		if (!status && run->is_measuring && process && process->changed_ns &&
		    !process->is_before_exec)
			status = probe_held(run, process);
		resume(run, &event, process, status || !run->is_measuring);
	}
	/* A busy command must not keep the loop from its clock and signals. This brings it back. */
	if (events == EVENT_BATCH)
		kill(getpid(), SIGCHLD);
	return status;
}

/* The command's threads stop under ptrace, so that they run nothing before it is probed. */
#include "engine/run.h"

#include "base/clock.h"
#include "kernel/sleeps.h"
#include "kernel/tables.h"
#include "kernel/uprobes.h"
#include "target/exiting.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
	LAST_SWITCH_TRIES = 100,
	LAST_SWITCH_PAUSE_US = 100,
	/* Each wait scans all that is traced. A further thread runs free, and coverage shows it. */
	TRACED_THREAD_LIMIT = 512,
	EVENT_BATCH = 256,
};

/* The process that a stop is for, or 0. The tool's own signal is taken out of the event. */
static pid_t claim_stop(struct command *command, struct child_event *event)
{
	if (event->change != CHILD_SIGNALLED)
		return event->tid;
	ARRAY_EACH(request, &command->stop_requests)
		if (request->tid == event->tid && request->signal == event->signal) {
			pid_t pid = request->pid;

			*request = command->stop_requests.items[--command->stop_requests.count];
			if (ptrace_stop_signal_is_from_kernel(event))
				event->signal = 0;
			return pid;
		}
	return 0;
}

/* The time that it took to probe the command is no part of the run, or of -d. */
static void delay_start(struct run *run, uint64_t ns)
{
	collector_delay_start(&run->collector, ns);
	run->choosing.from_ns += ns;
	run->choosing.due_ns += ns;
	if (run->request->duration_ns)
		run->end_ns += ns;
}

static int probe_stopped(struct run *run, struct process *process)
{
	bool had_uretprobes = process->probed && process->probed->allows_uretprobes;
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
	bool is_start = !run->command.is_checked;
	/* If the loader is at work, its next library is a stop again, and nothing else runs till
	 * then. */
	int status =
		process->state == STATE_FORKED ? 0 : placement_scan(run->placement, process, false);

	if (is_start && (status == -EMFILE || status == -ENOMEM)) {
		command_cancel(run);
		return status;
	}
	/* The stop at the exec is too early for probes, but it has made the unwind tables. */
	if (is_start && status)
		delay_start(run, clock_ns(CLOCK_MONOTONIC) - began_ns);
	if (status)
		return status == -ENOMEM ? status : 0;
	status = follow_probe(run, process, process->will_stop);
	if (status || !run->is_measuring)
		return status;
	if (is_start)
		delay_start(run, clock_ns(CLOCK_MONOTONIC) - began_ns);
	process_set_traced(process, command_needs_ptrace(run, process));
	/* It must not go on under a uretprobe that is no longer safe. */
	if (had_uretprobes && !process->file_set->allows_uretprobes)
		uprobes_await_detached(run->kernel);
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
	return (pid_t)aggregate->pid == *(pid_t *)context && aggregate->live_threads ? -EBUSY
										     : VISIT_KEEP;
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

static int see_exit(struct run *run, pid_t tid)
{
	pid_t pid = exiting_process(tid);

	return pid ? profiler_see_exit(run->profiler, pid, tid) : 0;
}

int stops_handle(struct run *run)
{
	struct child_event event;
	int status = 0, events = 0;

	for (; !status && events < EVENT_BATCH && run->command.launch.pid &&
	       ptrace_stop_next_event(&event);
	     events++) {
		bool is_command = event.tid == run->command.launch.pid;
		struct process *process;
		pid_t pid;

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
		if (!status && run->is_measuring && event.change == CHILD_EXITING)
			status = see_exit(run, event.tid);
		pid = claim_stop(&run->command, &event);
		process = run->placement ? placement_find(run->placement, pid) : nullptr;
		if (!status && run->is_measuring && process && process->state != STATE_PROBED &&
		    process->state != STATE_STARTING)
			status = probe_stopped(run, process);
		resume(run, &event, process, status || !run->is_measuring);
	}
	/* A busy command must not keep the loop from its clock and signals. This brings it back. */
	if (events == EVENT_BATCH)
		kill(getpid(), SIGCHLD);
	return status;
}

/* The loop: waits for events, signals and the clock, and sends snapshots. */
#include "engine/run.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/ulimits.h"
#include "engine/markers.h"
#include "kernel/tables.h"

#include <poll.h>
#include <sys/param.h>

static constexpr uint64_t TICK_NS = NS_PER_S;
/* The programs, maps and hooks take this many descriptors, before any file or probe. */
static constexpr unsigned FEWEST_FDS = 64;
static constexpr unsigned WARNING_TICKS = 2;

static int start(struct run *run)
{
	const struct request *request = run->request;
	int status = 0;

	run->is_measuring = true;
	if (request->returns == RETURNS_HOOK && request->budget > 0)
		delivery_say(&run->delivery, "--returns hook has no effect under a budget\n"
					     "  to use uretprobes, add --overhead off");
	if (!request->command) {
		status = start_running_targets(run);
		run->found_markers = !status && !selection_is_everything(&run->selection) &&
				     markers_are_in_targets(request, run->kernel);
		run->is_measuring &= !run->found_markers;
	}
	if (status || !run->is_measuring)
		return status;
	/* The start's own CPU time is not charged. */
	run->following.is_start = true;
	status = placement_begin(run->placement) ?: follow_end_turn(run) ?: profiler_start(run->profiler) ?:
		collector_start(&run->collector);
	run->end_ns =
		request->duration_ns ? run->collector.from_ns + request->duration_ns : UINT64_MAX;
	status = status ?: choosing_start(run);
	if (status || request->command)
		return status ?: command_start(run);
	if (request->is_service || run->choosing.may_start_again)
		return 0;
	return delivery_say(&run->delivery, "measuring%s",
			    request->duration_ns ? "" : "; Ctrl-C prints the result");
}

/* Sleeps until there is something to do, or until `wake_ns`. Handles signals and children. */
static int await(struct run *run, uint64_t wake_ns)
{
	struct pollfd sources[] = {
		{.fd = run->signal_fd, .events = POLLIN},
		{.fd = run->is_measuring ? kernel_event_fd(run->kernel) : -1, .events = POLLIN},
		{.fd = selection_end_fd(&run->selection), .events = POLLIN},
	};
	uint64_t restart_ns = restarts_expire(&run->command.restarts);
	struct timespec pause = clock_until(MIN(wake_ns, restart_ns));

	ppoll(sources, LENGTH(sources), &pause, nullptr);
	if (sources[2].revents && selection_has_ended(&run->selection)) {
		run->end_ns = 0;
		run->is_last = true;
	}
	return sources[0].revents ? signals_handle(run) : 0;
}

static int add_probes_ns(void *sum, const void *, const void *aggregate)
{
	*(uint64_t *)sum += ((const struct aggregate *)aggregate)->total[SLOT_PROBE];
	return VISIT_KEEP;
}

/* A command has no budget by default, and its user may wonder why it does not end. */
static int warn_if_slowed(struct run *run)
{
	const struct request *request = run->request;
	uint64_t probes_ns = 0;
	int status;

	if (!request->command || request->budget || !request->regions.count || run->has_warned ||
	    ++run->ticks % WARNING_TICKS)
		return 0;
	status = kernel_iterate(run->kernel, ITERATE_FLUSH, 0)
			 ?: table_scan(run->kernel, TABLE_AGGREGATES, add_probes_ns, &probes_ns);
	run->has_warned = probes_ns > MAX(run->ticks * TICK_NS / 10, TICK_NS);
	if (status || !run->has_warned)
		return status;
	return delivery_say(
		&run->delivery,
		"the probes slow %s heavily\n  name fewer or other regions, or sample them: --overhead 10%%",
		request->command[0]);
}

static int tick(struct run *run)
{
	int new_cpus = cpus_update(&run->cpus);

	if (new_cpus < 0)
		return new_cpus;
	return collector_add_loss(&run->collector, "CPUs that came online, for up to a second each", new_cpus) ?:
	       collector_tick(&run->collector) ?: follow_changes(run, true) ?:
	       profiler_tick(run->profiler, governor_state(run->governor).dropped_hooks, new_cpus) ?: warn_if_slowed(run);
}

static int send_snapshot(struct run *run, bool is_last)
{
	CLEANUP(snapshot_free) struct snapshot snapshot = {};
	int status = ulimits_check(0, run->error)  ?:
		collector_take(&run->collector, is_last, &snapshot) ?: choosing_after_snapshot(run, is_last, &snapshot);

	if (!status && run->command.signal)
		status = snapshot_set_signal(&snapshot, run->command.signal);
	if (!status && !is_last)
		status = placement_evict(run->placement, true);
	return status ?: delivery_send(&run->delivery, &snapshot);
}

/* Sends an interval's snapshot if that is due, and then moves `due_ns` on. */
static int end_interval_if_due(struct run *run, uint64_t now_ns, uint64_t *due_ns)
{
	uint64_t interval_ns = run->request->interval_ns;

	if (run->request->is_service && (TAKE_OR(run->wanted.snapshot, false) ||
					 collector_should_end_interval(&run->collector)))
		*due_ns = now_ns;
	if (!interval_ns || now_ns < *due_ns)
		return 0;
	*due_ns += (now_ns - *due_ns) / interval_ns * interval_ns + interval_ns;
	return delivery_is_behind(&run->delivery) ? 0 : send_snapshot(run, false) ?: follow_end_turn(run);
}

static int measure(struct run *run)
{
	const struct batching *batching = &run->following.batching;
	uint64_t interval_ns = run->request->interval_ns, now_ns = run->collector.from_ns;
	uint64_t tick_ns = now_ns + TICK_NS,
		 snapshot_ns = interval_ns ? now_ns + interval_ns : UINT64_MAX;
	int status = 0;

	while (!status && run->is_measuring) {
		uint64_t batch_ns = batching->is_on ? batching->wake_ns : UINT64_MAX;
		uint64_t due_ns = MIN(MIN(tick_ns, snapshot_ns), choosing_due_ns(run));

		status = await(run, MIN(MIN(run->end_ns, batch_ns), due_ns));
		if (status || !run->is_measuring)
			break;
		status = follow_events(run) ?: choosing_step(run, clock_ns(CLOCK_MONOTONIC));
		now_ns = clock_ns(CLOCK_MONOTONIC);
		if (status || !run->is_measuring || now_ns >= run->end_ns)
			break;
		status = now_ns >= tick_ns ? tick(run) : follow_changes(run, false);
		tick_ns = now_ns >= tick_ns ? now_ns + TICK_NS : tick_ns;
		if (!status && run->is_measuring)
			status = follow_end_turn(run)
					 ?: end_interval_if_due(run, now_ns, &snapshot_ns);
	}
	return status;
}

static int finish(struct run *run)
{
	int status = send_snapshot(run, true);

	run->is_measuring = false;
	return status ?: check_at_end(run);
}

struct run_result {
	int exit_status; /* as engine_run gives it */
	bool may_repeat, found_markers, starts_again;
};

static int run_once(struct run run, struct run_result *result)
{
	const struct request *request = run.request;
	const char *name = request->command ? request->command[0] : "";
	const struct command *command = &run.command;
	int status = parts_open(&run) ?: start(&run) ?: measure(&run);
	bool outlives_us = !request->command || command->exit_status < 0 ||
			   placement_process_count(run.placement);
	int never_ran = command->exit_status >= 0 ? launch_failure(&command->launch) : 0;

	if (never_ran)
		status = error_system(run.error, never_ran, "cannot run %s", name);
	else if (!status && run.is_measuring)
		status = finish(&run);
	if (status && !never_ran)
		ulimits_explain(run.placement && placement_lacked_fds(run.placement) ? -EMFILE
										     : status,
				run.error);
	parts_stop(&run, outlives_us);
	if (command->launch.pid && command->exit_status < 0 && !status)
		delivery_say(&run.delivery, "the measurement has ended; waiting for %s", name);
	while (command->launch.pid && command->exit_status < 0)
		await(&run, clock_ns(CLOCK_MONOTONIC) + TICK_NS);
	status = delivery_finish(&run.delivery, run.error) ?: status;
	result->exit_status = !status || never_ran ? command->exit_status : -1;
	result->may_repeat = !run.is_last && result->exit_status <= 0 && !request->dry_run;
	result->found_markers = run.found_markers;
	result->starts_again = run.starts_again;
	parts_close(&run);
	return status;
}

int engine_run(const struct request *request, const struct sink *sink, int *exit_status,
	       struct error *error)
{
	CLEANUP(choosing_free) struct request own = {};
	struct run fresh = {
		.request = &own,
		.choosing.request = &own,
		.sink = sink,
		.error = error,
		.command = {.launch = {.go_fd = -1, .failure_fd = -1}, .exit_status = -1}};
	AUTO_CLOSE int signal_fd = signals_take_over(&fresh.command.inheritance);
	struct request marked = request_with_all_markers(request);
	struct run_result result = {.exit_status = -1};
	int status = signal_fd < 0 ? ulimits_explain(signal_fd, error)
				   : ulimits_check(FEWEST_FDS, error) ?: choosing_prepare(request, &own);

	fresh.signal_fd = signal_fd;
	result.found_markers = !status && markers_are_in_command(request);
	if (!status && !result.found_markers)
		status = run_once(fresh, &result);
	own.surveys = false;
	if (result.found_markers)
		fresh.request = &marked;
	if (!status && (result.found_markers || result.starts_again))
		status = run_once(fresh, &result);
	for (unsigned i = 0;
	     i < request->repeats && !status && result.may_repeat && !signals_interrupt(); i++)
		status = run_once(fresh, &result);
	*exit_status = result.exit_status;
	return status;
}

#include "engine/run.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "base/ulimits.h"
#include "costs/light.h"
#include "engine/markers.h"
#include "kernel/tsc.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>

static constexpr uint64_t TICK_NS = NS_PER_S;
/* The programs, maps and hooks take this many descriptors, before any file or probe. */
static constexpr unsigned FEWEST_FDS = 64;
static constexpr unsigned WARNING_TICKS = 2;
/* A service ends its interval when this many processes have ended, to keep its memory flat. */
static constexpr size_t ENDED_LIMIT = 2048;

static int open_kernel(struct run *run)
{
	const struct request *request = run->request;
	struct settings settings = {
		.layout = *event_set_layout(request->events),
		.selector_kinds = run->selection.kinds,
		.slowest = request->slowest,
		.has_regions = request->regions.count || request->profile,
		.budgeted = request->budget > 0,
		.by_thread = request->by == BY_THREAD,
		.split = request->split_argument >= 0,
		.split_string = request->split_string,
		.has_markers = markers_are_requested(request),
		.can_stop_threads = request->command,
		.is_compact = request->is_service,
		.light_markers = request->markers == MARKERS_LIGHT,
	};
	int status = kernel_open(&settings, &run->features, &run->kernel, run->error);

	if (status)
		return status;
	run->cpus =
		(struct cpus){run->kernel, request->events, !run->features.counter_times, nullptr};
	run->binaries.kernel = run->kernel;
	run->governor = (struct governor){
		.request = request, .placement = &run->placement, .kernel = run->kernel};
	run->collector = (struct collector){.request = request,
					    .kernel = run->kernel,
					    .placement = &run->placement,
					    .governor = &run->governor};
	if (settings.light_markers)
		status = tsc_watch(run->kernel)
				 ?: light_drop_events(request->events, run->governor.dropped);
	status = status ?: cpus_open(&run->cpus, run->error);
	if (!status && request->regions.count)
		status = copies_open(&run->placement.copies, run->kernel)
				 ?: calibrate(run->kernel,
					      run->binaries.uretprobes != URETPROBES_NEVER,
					      &run->binaries.costs, run->error);
	kernel_control(run->kernel)->paused = true;
	ARRAY_EACH(selector, &run->selection.selectors)
		status = status ?: kernel_select(run->kernel, selector);
	return status ?: profiler_open(&run->profiler, &run->governor, run->error);
}

static enum uretprobe_policy uretprobe_policy(const struct run *run)
{
	const struct request *request = run->request;

	if (request->budget > 0 || request->returns == RETURNS_EXITS ||
	    run->features.uretprobe_trips_seccomp)
		return URETPROBES_NEVER;
	return request->returns == RETURNS_HOOK ? URETPROBES_ASKED : URETPROBES_ON_LEAVES;
}

static int prepare(struct run *run)
{
	const struct request *request = run->request;
	int status = selection_make(request, &run->selection, run->error) ?:
		features_check_privilege(request->regions.count || request->profile, run->error) ?: features_find(&run->features, run->error);

	run->binaries = (struct binaries){
		.request = request,
		.uretprobes = uretprobe_policy(run),
		.admits_at_once = run->features.uprobe_multi || !request->budget,
	};
	run->placement = (struct placement){
		.binaries = &run->binaries,
		.shares_all = selection_is_everything(&run->selection),
		.expects_newcomers = run->selection.kinds & ~(1U << SELECT_PID),
	};
	return status ?: binaries_open(&run->binaries, run->error) ?:
	       delivery_start(&run->delivery, run->sink, request->by) ?: open_kernel(run);
}

static int start(struct run *run)
{
	const struct request *request = run->request;
	int status;

	run->is_measuring = true;
	if (request->returns == RETURNS_HOOK && request->budget > 0)
		delivery_say(&run->delivery, "--returns hook has no effect under a budget\n"
					     "  to use uretprobes, add --overhead off");
	status = request->command ? 0 : follow_start(run) ?: markers_look_in_targets(run);
	if (status || !run->is_measuring)
		return status;
	status = governor_start(&run->governor) ?: profiler_start(&run->profiler) ?: collector_start(&run->collector);
	run->end_ns =
		request->duration_ns ? run->collector.from_ns + request->duration_ns : UINT64_MAX;
	if (status || request->command)
		return status ?: command_start(run);
	if (request->is_service)
		return 0;
	return delivery_say(&run->delivery, "measuring%s",
			    request->duration_ns ? "" : "; Ctrl-C prints the result");
}

/* Sleeps until there is something to do, or until `wake_ns`. Handles signals and children. */
static int await(struct run *run, uint64_t wake_ns)
{
	const struct selection *selection = &run->selection;
	struct pollfd sources[] = {
		{.fd = run->signal_fd, .events = POLLIN},
		{.fd = run->is_measuring ? kernel_event_fd(run->kernel) : -1, .events = POLLIN},
		{.fd = selection->pid_fds.count
			       ? selection->pid_fds.items[selection->pid_fds.count - 1]
			       : -1,
		 .events = POLLIN},
	};
	uint64_t restart_ns = restarts_expire(&run->command.restarts);
	uint64_t wait_ns = excess(MIN(wake_ns, restart_ns), clock_ns(CLOCK_MONOTONIC));

	ppoll(sources, LENGTH(sources),
	      &(struct timespec){(time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S)},
	      nullptr);
	if (sources[2].revents && selection_has_ended(&run->selection)) {
		run->end_ns = 0;
		run->is_last = true;
	}
	return sources[0].revents ? signals_handle(run) : 0;
}

/* A command has no budget by default, and its user may wonder why it does not end. */
static int warn_if_slowed(struct run *run)
{
	const struct request *request = run->request;
	uint64_t probes_ns;
	int status;

	if (!request->command || request->budget || !request->regions.count || run->has_warned ||
	    ++run->ticks % WARNING_TICKS)
		return 0;
	status = collector_probes_ns(&run->collector, &probes_ns);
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

	if (!run->placement.shares_all)
		kernel_control(run->kernel)->has_untraced_hit = false;
	/* Without the fault hook, nothing tells of a new library. */
	ARRAY_EACH(process, &run->placement.processes) {
		if (run->governor.dropped[HOOKS_FAULT])
			placement_touch(&run->placement, (*process)->pid,
					clock_ns(CLOCK_MONOTONIC) - TICK_NS);
	}
	if (new_cpus < 0)
		return new_cpus;
	if (names_cgroups(run->request) && cgroup_names_learn(&run->collector.cgroups, run->kernel))
		return -ENOMEM;
	placement_search_all_copies(&run->placement, COPIES_IF_DUE);
	charges_tell_kernel(&run->governor.charges);
	return snapshot_add_loss(&run->collector.snapshot,
				 "CPUs that came online, for up to a second each", new_cpus)
		       ?: follow_changes(run, true) ?: profiler_tick(&run->profiler) ?: warn_if_slowed(run);
}

static int do_chores(struct run *run, bool is_tick)
{
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	size_t regions = run->binaries.regions.count;
	int status = is_tick ? tick(run) : follow_changes(run, false);

	/* Planning a new program is a start, like the run's own. It would shut the windows for
	 * long. */
	if (run->binaries.regions.count != regions)
		run->governor.excused_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
	return status;
}

static int send_snapshot(struct run *run, bool is_last)
{
	CLEANUP(snapshot_free) struct snapshot snapshot = {};
	int status;

	placement_search_all_copies(&run->placement, is_last ? COPIES_AT_END : COPIES_IF_DUE);
	status = ulimits_check(0, run->error) ?: placement_note_open_gaps(&run->placement)
			     ?: collector_take(&run->collector, is_last, &snapshot);
	if (!status && run->binaries.markers_trap)
		status = snapshot_add_note(
			&snapshot,
			"A target may not read the time-stamp counter, so light markers take a probe each, like exact ones.");
	if (!status && run->command.signal)
		status = snapshot_set_signal(&snapshot, run->command.signal);

	/* Formatting a large result takes a while, so the probes go first. */
	if (is_last)
		placement_close(&run->placement);
	else
		status = status ?: placement_evict(&run->placement, true);
	return status ?: profiler_finish(&run->profiler, &snapshot) ?: delivery_send(&run->delivery, &snapshot);
}

static int measure(struct run *run)
{
	uint64_t interval_ns = run->request->interval_ns, now_ns = run->collector.from_ns;
	uint64_t tick_ns = now_ns + TICK_NS,
		 snapshot_ns = interval_ns ? now_ns + interval_ns : UINT64_MAX;
	int status = 0;

	while (!status && run->is_measuring) {
		uint64_t chore_ns = governor_is_pressed(&run->governor) ? UINT64_MAX
									: MIN(tick_ns, snapshot_ns);
		bool is_pressed;

		status = await(run, MIN(MIN(run->end_ns, chore_ns),
					MIN(profiler_wake_ns(&run->profiler),
					    governor_wake_ns(&run->governor))));
		if (status || !run->is_measuring)
			break;
		status = follow_events(run) ?: profiler_step(&run->profiler);
		now_ns = clock_ns(CLOCK_MONOTONIC);
		if (status || now_ns >= run->end_ns)
			break;
		if (governor_is_due(&run->governor))
			status = governor_step(&run->governor);
		/* Planning or a snapshot can take long, and hot probes must not wait for them. */
		is_pressed = governor_is_pressed(&run->governor);
		status = status ?: is_pressed ? 0 : do_chores(run, now_ns >= tick_ns);
		governor_charge_following(&run->governor, TAKE_OR(run->process_events, 0));
		if (is_pressed)
			continue;
		tick_ns = now_ns >= tick_ns ? now_ns + TICK_NS : tick_ns;
		if (run->request->is_service &&
		    (TAKE_OR(run->wants_snapshot, false) ||
		     run->collector.snapshot.processes.count >= ENDED_LIMIT))
			snapshot_ns = now_ns;
		if (!status && interval_ns && now_ns >= snapshot_ns) {
			snapshot_ns +=
				(now_ns - snapshot_ns) / interval_ns * interval_ns + interval_ns;
			status = delivery_is_behind(&run->delivery) ? 0 : send_snapshot(run, false);
			governor_charge_following(&run->governor, 0);
		}
	}
	return status;
}

static int finish(struct run *run)
{
	int status = send_snapshot(run, true);

	run->is_measuring = false;
	return status ?: follow_finish(run);
}

/* Returns 1 if a further run may follow. */
static int run_once(struct run run, int *exit_status)
{
	const struct request *request = run.request;
	const char *command = request->command ? request->command[0] : "";
	struct error *error = run.error;
	int status = prepare(&run) ?: start(&run) ?: measure(&run);
	bool outlives_us =
		!request->command || run.command.exit_status < 0 || run.placement.processes.count;
	int never_ran = run.command.exit_status >= 0 ? launch_failure(&run.command.launch) : 0;

	if (never_ran)
		status = error_system(error, never_ran, "cannot run %s", command);
	else if (!status && run.is_measuring)
		status = finish(&run);
	if (status && !never_ran)
		ulimits_explain(run.binaries.is_short_of_fds ? -EMFILE : status, error);
	run.is_measuring = false;
	placement_close(&run.placement);
	profiler_close(&run.profiler);
	cpus_close(&run.cpus);
	kernel_close(TAKE(run.kernel), outlives_us);
	if (run.command.launch.pid && run.command.exit_status < 0 && !status)
		delivery_say(&run.delivery, "the measurement has ended; waiting for %s", command);
	while (run.command.launch.pid && run.command.exit_status < 0)
		await(&run, clock_ns(CLOCK_MONOTONIC) + TICK_NS);
	status = delivery_finish(&run.delivery, error) ?: status;
	*exit_status = !status || never_ran ? run.command.exit_status : -1;
	collector_close(&run.collector);
	governor_close(&run.governor);
	binaries_close(&run.binaries);
	selection_free(&run.selection);
	launch_close(&run.command.launch);
	ARRAY_FREE(&run.command.holds);
	restarts_free(&run.command.restarts);
	return status ?: !run.is_last && *exit_status <= 0 && !request->dry_run;
}

int engine_run(const struct request *request, const struct sink *sink, int *exit_status,
	       struct error *error)
{
	struct run fresh = {
		.request = request,
		.sink = sink,
		.error = error,
		.command = {.launch = {.go_fd = -1, .failure_fd = -1}, .exit_status = -1}};
	AUTO_CLOSE int signal_fd = signals_take_over(&fresh.command.inheritance);
	struct request marked = markers_imply(request);
	int status;

	*exit_status = -1;
	fresh.signal_fd = signal_fd;
	status = signal_fd < 0 ? ulimits_explain(signal_fd, error)
			       : ulimits_check(FEWEST_FDS, error) ?: markers_look_in_command(request) ?: run_once(fresh, exit_status);
	if (status == MARKERS_FOUND) {
		fresh.request = &marked;
		status = run_once(fresh, exit_status);
	}
	for (unsigned i = 0; i < request->repeats && status > 0 && !signals_interrupt(); i++)
		status = run_once(fresh, exit_status);
	return MIN(status, 0);
}

/* Keeps up with the target processes: events from BPF -> probes in the right places. */
#include "engine/run.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "budget/breakpoints.h"
#include "kernel/control.h"
#include "kernel/tables.h"

static int add_if_new(void *context, const void *, const void *value)
{
	const struct aggregate *aggregate = value;
	struct placement *placement = context;
	pid_t pid = (pid_t)aggregate->pid;

	if (!aggregate->live_threads || !pid || pid == getpid() || placement_find(placement, pid))
		return VISIT_KEEP;
	return placement_add(
		placement, process_new(pid, aggregate->watched_from_ns, clock_ns(CLOCK_MONOTONIC)));
}

int follow_adopt(struct run *run)
{
	int status = kernel_iterate(run->kernel, ITERATE_ADOPT, 0) ?: no_tsc_check_adopted(run);

	if (status || !follows_files(run))
		return status;
	return table_scan(run->kernel, TABLE_AGGREGATES, add_if_new, run->placement);
}

static int take_untraced_hit(struct run *run, uint32_t site)
{
	/* While new threads are skipped, it may be a target's. Either way, its hits are charged. */
	if (kernel_control(run->kernel)->skips_threads ||
	    !placement_take_untraced_hit(run->placement, site))
		return 0;
	command_trace_again(run);
	control_rearm_untraced_hit(run->kernel);
	return placement_apply(run->placement, SYSTEM_WIDE_LAST);
}

static int take_event(struct run *run, const struct ring_event *event)
{
	bool stops_thread =
		(event->kind == RING_MAPPED || event->kind == RING_CALLER) && event->detail;

	if (event->kind == RING_UNTRACED_HIT)
		return take_untraced_hit(run, event->detail);
	if (event->kind == RING_NO_TSC)
		return no_tsc_take_event(run, event);
	if (stops_thread && ARRAY_ADD(&run->command.stop_requests,
				      (struct stop_request){(pid_t)event->pid, (pid_t)event->tid,
							    (int)event->detail}))
		return -ENOMEM;
	return placement_take_event(run->placement, event);
}

/* After lost events, any process may have changed, and any may be new. */
static int recover(struct run *run)
{
	uint32_t dropped = kernel_control(run->kernel)->events_dropped;
	uint32_t lost = dropped - TAKE_OR(run->following.events_dropped, dropped);

	if (!lost)
		return 0;
	placement_change_all(run->placement, clock_ns(CLOCK_MONOTONIC));
	return follow_adopt(run) ?: collector_drain(&run->collector) ?:
	       collector_add_loss(&run->collector, "forks, execs and exits that came too fast to follow", lost);
}

int follow_events(struct run *run)
{
	bool adopts = false, drains = false;
	struct ring_event event;
	int status = 0;

	while (!status && kernel_next_event(run->kernel, &event)) {
		run->following.process_events += event.kind < RING_UNTRACED_HIT;
		if (event.kind == RING_SELECTED)
			adopts = true;
		else if (event.kind == RING_DRAIN)
			drains = true;
		else
			status = take_event(run, &event);
	}
	if (!status && adopts)
		status = follow_adopt(run);
	if (!status && drains)
		status = collector_drain(&run->collector);
	return status ?: placement_charge(run->placement, run->governor) ?: recover(run);
}

static bool runs_known_program(const struct binaries *binaries, const struct process *process)
{
	ARRAY_EACH(file_set, &binaries->file_sets)
		if (file_id_equal(executable_of(*file_set)->id, process->executable))
			return true;
	return false;
}

static int follow_process(struct run *run, struct process *process, bool is_tick)
{
	enum scan_need need = process_needs_scan(process, clock_ns(CLOCK_MONOTONIC), is_tick);
	int status;

	/* Most will have ended by the time that they are overdue. What they miss is recorded. */
	if (need == SCAN_NOT_NOW || (need == SCAN_NOW && run->following.batching.is_on &&
				     runs_known_program(&run->binaries, process)))
		return 0;
	status = placement_scan(run->placement, process, need == SCAN_OVERDUE);
	if (status == -ENOEXEC)
		placement_remove(run->placement, process);
	/* The event of its end was lost. */
	if (status == -ESRCH && need == SCAN_OVERDUE)
		return placement_end(run->placement, process);
	if (status)
		return status == -ENOMEM ? status : 0;
	return follow_probe(run, process, false);
}

static int drop_rewritten(struct run *run)
{
	return placement_drop_rewritten(run->placement, TAKE_OR(run->wanted.check_writers, false));
}

int follow_probe(struct run *run, struct process *process, bool was_stopped)
{
	int status = command_check(run, process);

	if (status || !run->is_measuring)
		return status;
	return drop_rewritten(run) ?: placement_probe(run->placement, process, was_stopped) ?:
	       governor_admit(run->governor);
}

static int follow_cgroups(struct run *run)
{
	int renewed = selection_renew_cgroups(&run->selection, run->kernel);

	if (renewed <= 0)
		return renewed;
	return follow_adopt(run)
		       ?: collector_add_loss(&run->collector,
					     "cgroups that were new, for up to a second each",
					     renewed);
}

/* Threads that were skipped at their start count from the first tick that they live to see. */
static int follow_skipped_threads(struct run *run)
{
	uint64_t skipped = kernel_control(run->kernel)->drops[DROP_SKIPPED_THREAD];

	return TAKE_OR(run->following.skipped_threads, skipped) == skipped ? 0 : follow_adopt(run);
}

static int follow_tick(struct run *run)
{
	run->wanted.check_writers = true;
	/* Without the fault hook, nothing tells of a new library. */
	if (governor_state(run->governor).dropped_hooks >> HOOKS_FAULT & 1)
		placement_change_all(run->placement, clock_ns(CLOCK_MONOTONIC) - NS_PER_S);
	return placement_tick(run->placement) ?: follow_cgroups(run) ?: follow_skipped_threads(run);
}

int follow_changes(struct run *run, bool is_tick)
{
	int status = (is_tick ? follow_tick(run) : 0) ?: drop_rewritten(run);

	/* Backwards, since a process may be removed. */
	for (size_t i = placement_process_count(run->placement);
	     !status && run->is_measuring && i--;)
		status = follow_process(run, placement_process_at(run->placement, i), is_tick);
	return status ?: is_tick ? placement_evict(run->placement, false) : 0;
}

int follow_end_turn(struct run *run)
{
	struct following *following = &run->following;
	struct loop_turn turn = {.process_count = placement_process_count(run->placement),
				 .polling_ns = profiler_polling_ns(run->profiler)};
	uint64_t now_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t cost_ns = now_ns - TAKE_OR(following->turn_began_ns, now_ns);
	uint64_t events = TAKE_OR(following->process_events, 0);
	size_t regions = run->binaries.regions.all.count;

	if (!run->request->budget)
		return 0;
	/* Planning a new program is a start, like the run's own. It would stop the windows for
	 * long. */
	following->is_start |= TAKE_OR(following->regions, regions) != regions;
	turn.is_start = TAKE_OR(following->is_start, false);
	if (!turn.is_start)
		*(events ? &turn.following_ns : &turn.other_ns) = cost_ns;
	for (size_t i = 0; i < turn.process_count && i < FEW_PROCESSES; i++)
		turn.pids[i] = placement_process_at(run->placement, i)->pid;
	batching_step(&following->batching, clock_ns(CLOCK_MONOTONIC), (double)events,
		      COLD_FACTOR * (double)turn.following_ns, governor_state(run->governor).rate);
	control_batch_events(run->kernel, following->batching.is_on);
	return profiler_note_unprobed(run->profiler, placement_unprobed(run->placement))
		       ?: governor_take_turn(run->governor, &turn);
}

/* Keeps up with the target processes: events from BPF -> probes in the right places. */
#include "engine/run.h"

#include "base/clock.h"
#include "kernel/tables.h"

#include <unistd.h>

/* After this long, a process is not waited for to stop, or to finish loading. */
static constexpr uint64_t OVERDUE_NS = NS_PER_S / 2;
/* A JIT changes its code all the time. After so many looks in vain, it gets one for each tick. */
enum {
	VAIN_LOOK_LIMIT = 32
};

static int touch_aggregate(void *context, const void *key, const void *value)
{
	const struct aggregate *aggregate = value;
	struct placement *placement = context;
	pid_t pid = (pid_t)aggregate->pid;

	(void)key;
	if (!aggregate->live_threads || !pid || pid == getpid() || placement_find(placement, pid))
		return VISIT_KEEP;
	return placement_touch(placement, pid, aggregate->watched_from_ns) ? VISIT_KEEP : -ENOMEM;
}

int follow_adopt(struct run *run)
{
	int status = kernel_iterate(run->kernel, ITERATE_ADOPT, 0) ?: no_tsc_check_adopted(run);

	if (status || !(run->request->regions.count || run->placement.see_files))
		return status;
	return table_scan(run->kernel, TABLE_AGGREGATES, touch_aggregate, &run->placement);
}

static int take_event(struct run *run, const struct ring_event *event)
{
	int status;

	switch (event->kind) {
	case RING_UNTRACED_EXEC:
		return 0;
	case RING_UNTRACED_HIT:
		/* It may be a target's thread. Either way, its hits are charged. */
		if (run->governor.dropped[HOOKS_THREAD])
			return 0;
		status = placement_unshare(&run->placement, event->detail);
		if (status <= 0)
			return status;
		command_hold_again(run);
		kernel_control(run->kernel)->has_untraced_hit = false;
		return placement_apply_unshared(&run->placement);
	case RING_NO_TSC:
		return no_tsc_take_event(run, event);
	case RING_IDLE_SITE:
		return placement_drop_idle_site(&run->placement, event->detail);
	case RING_MAPPED:
	case RING_CALLER:
		if (event->detail &&
		    ARRAY_ADD(&run->command.holds,
			      (struct hold_request){(pid_t)event->pid, (pid_t)event->tid,
						    (int)event->detail}))
			return -ENOMEM;
		return event->kind == RING_CALLER
			       ? placement_learn_caller(&run->placement, event->caller)
			       : placement_event(&run->placement, event);
	default:
		return placement_event(&run->placement, event);
	}
}

static void touch_all(struct placement *placement)
{
	ARRAY_EACH(process, &placement->processes)
		placement_touch(placement, (*process)->pid, clock_ns(CLOCK_MONOTONIC));
}

/* After lost events, any process may have changed, and any may be new. */
static int recover(struct run *run)
{
	uint32_t dropped = kernel_control(run->kernel)->events_dropped;
	uint32_t lost = dropped - run->events_dropped;

	if (!lost)
		return 0;
	run->events_dropped = dropped;
	touch_all(&run->placement);
	return follow_adopt(run) ?: collector_drain(&run->collector) ?: governor_step(&run->governor) ?:
	       snapshot_add_loss(&run->collector.snapshot, "forks, execs and exits that came too fast to follow", lost);
}

int follow_events(struct run *run)
{
	bool wants[RING_DRAIN + 1] = {};
	struct ring_event event;
	int status = 0;

	while (!status && kernel_next_event(run->kernel, &event)) {
		run->process_events += event.kind < RING_UNTRACED_HIT;
		if (event.kind == RING_ALARM)
			status =
				governor_is_due(&run->governor) ? governor_step(&run->governor) : 0;
		else if (event.kind == RING_SELECTED || event.kind == RING_DRAIN)
			wants[event.kind] = true;
		else
			status = charges_event(&run->governor.charges, &event)
					 ?: take_event(run, &event);
	}
	if (!status && wants[RING_SELECTED])
		status = follow_adopt(run);
	if (!status && wants[RING_DRAIN])
		status = collector_drain(&run->collector);
	return status ?: governor_settle(&run->governor) ?: recover(run);
}

static bool runs_known_program(const struct binaries *binaries, const struct process *process)
{
	ARRAY_EACH(file_set, &binaries->file_sets)
		if (file_id_equal((*file_set)->files.items[0]->id, process->program))
			return true;
	return false;
}

static int follow_process(struct run *run, struct process *process, bool at_tick)
{
	bool is_overdue = at_tick && process->changed_ns + OVERDUE_NS < clock_ns(CLOCK_MONOTONIC);
	int status;

	if (at_tick && !process->changed_ns)
		process->vain_looks = 0;
	if (!process->changed_ns || process->is_before_exec ||
	    (process->will_stop && !is_overdue) ||
	    (!at_tick && (process->is_stalled || process->vain_looks >= VAIN_LOOK_LIMIT)))
		return 0;
	/* Most will have ended by the time that they are overdue. What they miss is recorded. */
	if (run->governor.batching.is_on && !is_overdue &&
	    runs_known_program(&run->binaries, process))
		return 0;
	status = placement_look(&run->placement, process, is_overdue);
	if (status == -ENOEXEC)
		placement_remove(&run->placement, process);
	/* The event of its end was lost. */
	if (status == -ESRCH && is_overdue)
		return placement_end(&run->placement, process);
	if (status)
		return status == -ENOMEM ? status : 0;
	return follow_probe(run, process, false);
}

int follow_probe(struct run *run, struct process *process, bool was_stopped)
{
	int status = command_check(run, process);

	if (status || !run->is_measuring)
		return status;
	charges_find_plugins(process);
	status = placement_drop_retired(&run->placement)
			 ?: placement_update(&run->placement, process, was_stopped);
	/* Planning can take long, and probes that are in must not wait for it. */
	return status ?: governor_is_due(&run->governor) ? governor_step(&run->governor) : 0;
}

static int follow_cgroups(struct run *run)
{
	int renewed = selection_renew_cgroups(&run->selection, run->kernel);

	if (renewed <= 0)
		return renewed;
	return follow_adopt(run)
		       ?: snapshot_add_loss(&run->collector.snapshot,
					    "cgroups that were new, for up to a second each",
					    renewed);
}

/* Threads that were skipped at their start count from the first tick that they live to see. */
static int follow_skipped_threads(struct run *run)
{
	if (!run->governor.dropped[HOOKS_THREAD])
		return 0;
	governor_review_threads(&run->governor);
	return follow_adopt(run);
}

int follow_changes(struct run *run, bool at_tick)
{
	struct placement *placement = &run->placement;
	int status;

	run->binaries.has_writer |= at_tick;
	status = (at_tick ? follow_cgroups(run) ?: follow_skipped_threads(run) : 0)
			 ?: placement_drop_retired(placement);
	/* Backwards, since a process may be removed. */
	for (size_t i = placement->processes.count; !status && run->is_measuring && i--;)
		status = follow_process(run, placement->processes.items[i], at_tick);
	return status ?: at_tick ? placement_evict(placement, false) : 0;
}

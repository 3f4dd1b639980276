#include "results/notes.h"

#include "base/cleanup.h"
#include "events/sources.h"

#include <sys/param.h>

static const char *const DROP_REASONS[DROP_COUNT] = {
	[DROP_THREAD] = "threads that the kernel had no memory to follow",
	[DROP_SKIPPED_THREAD] = "threads that started too fast to be followed within the budget",
	[DROP_AGGREGATE] = "threads that did not fit in the table of processes",
	[DROP_TOTALS] = "threads whose last counts could not be read",
	[DROP_ROW] = "calls that did not fit in the table of regions",
	[DROP_STACK] = "probe hits whose thread or goroutine could not be followed",
	[DROP_FRAME] = "calls nested too deeply to be followed",
	[DROP_RETURN_DEPTH] =
		"calls past the kernel's 64 nested uretprobes (--returns exits has no limit)",
	[DROP_RETURN_SITE] =
		"calls that were counted but not timed, since their caller had no probe",
	[DROP_HOOK_RETURN] =
		"calls that were counted but not timed, since they began while a hook was dropped",
	[DROP_SWITCH] = "context switches that were not seen",
	[DROP_READING] = "readings that context switches kept interrupting",
	[DROP_SLOW_CALL] = "calls left out of --slowest",
	[DROP_KEY] = "calls counted under (other), since the table of --split values was full",
	[DROP_WORK] = "counts from windows that did not fit in their buffer",
	[DROP_LOG] = "logs of light markers that could not be read",
	[DROP_RECORDS] =
		"stretches of light markers' calls that were overwritten before they were read",
	[DROP_STRAY_TRAP] = "breakpoints in copied code that were not taken out in time",
};

int notes_drop_events(unsigned dropped_hooks, struct event_set *events, struct snapshot *snapshot)
{
	CLEANUP(snapshot_free) struct snapshot latest = {};
	int status;

	for (enum hook_group group = HOOKS_NONE + 1; group < HOOK_GROUP_COUNT; group++)
		if (dropped_hooks >> group & 1)
			event_set_drop(
				events, event_set_needing_hooks(events, group),
				"dropped, because counting it cost more than the overhead budget");
	status = event_set_describe(events, &latest);
	for (size_t i = 0; !status && i < snapshot->events.count; i++) {
		if (snapshot->events.items[i].reason || !latest.events.items[i].reason)
			continue;
		snapshot->events.items[i].reason = TAKE(latest.events.items[i].reason);
		ARRAY_EACH(process, &snapshot->processes)
			process->total[i].value = process->outside[i].value = COUNT_UNKNOWN;
		ARRAY_EACH(region, &snapshot->regions) {
			region->total[i].value = region->self[i].value = COUNT_UNKNOWN;
			if (region->estimated.total)
				region->estimated.total[i] = region->estimated.self[i] =
					region->total[i];
		}
	}
	return status;
}

static int add_losses(const struct result_inputs *inputs, const struct interval_facts *facts,
		      struct snapshot *snapshot)
{
	int status =
		snapshot_add_loss(snapshot, "hooks that the kernel skipped", facts->skipped_hooks)
			?: snapshot_add_loss(
				   snapshot,
				   "processes that ended before they could be fully probed",
				   inputs->unprobed->ended);

	for (enum drop drop = 0; !status && drop < DROP_COUNT; drop++)
		status = snapshot_add_loss(snapshot, DROP_REASONS[drop], facts->drops[drop]);
	return status;
}

static bool has_late_processes(const struct unprobed *unprobed)
{
	ARRAY_EACH(time, &unprobed->times)
		if (time->files.count)
			return true;
	return false;
}

static int note_if(struct snapshot *snapshot, bool applies, const char *note)
{
	return applies ? snapshot_add_note(snapshot, "%s", note) : 0;
}

int notes_add(const struct result_inputs *inputs, const struct interval_facts *facts,
	      struct snapshot *snapshot)
{
	struct overhead *overhead = &snapshot->overhead;
	int status;

	overhead->budget = inputs->request->budget;
	overhead->probes_ns += inputs->budget->setup_ns;
	overhead->hooks_ns = inputs->budget->hooks_ns;
	overhead->tool_ns = facts->tool_ns;
	status = add_losses(inputs, facts, snapshot);
	status =
		status
			?: note_if(snapshot, facts->lacked_fds,
				   "Some processes were not probed, for lack of open files.\n  raise the limit with ulimit -n");
	status =
		status
			?: note_if(snapshot, has_late_processes(inputs->unprobed),
				   "Some processes ran for a time without their probes, as a new child does for a moment. Calls that they made then are missing, and stacks stand in for their totals.");
	for (enum hook_group group = 0; !status && group < HOOK_GROUP_COUNT; group++)
		status = note_if(snapshot,
				 has_dropped_hooks(inputs, group) &&
					 group != request_spare_hooks(inputs->request),
				 HOOK_GROUPS[group].note);
	status =
		status
			?: note_if(snapshot,
				   !overhead->budget && overhead->base_ns &&
					   overhead->probes_ns > overhead->base_ns / 2,
				   "The probes took most of the CPU time, so the times that are left are rough. The counts hold. Name fewer regions, or sample them with --overhead 10%.");
	overhead->base_ns = MAX(overhead->base_ns, snapshot->elapsed_ns);
	return status
		       ?: note_if(snapshot, facts->markers_trap,
				  "A target may not read the time-stamp counter, so light markers take a probe each, like exact ones.");
}

#include "simulate/rows.h"

#include "base/cleanup.h"
#include "simulate/stacks.h"

#include <math.h>

/* How far the instructions of two runs may differ, for their figures to share a row. */
static constexpr double RUN_TOLERANCE = 0.01;

struct row_writer {
	struct snapshot *snapshot;
	const struct simulated_event *events;
	const struct simulated_regions *regions;
	bool has_two_runs, has_differing_runs, is_toggled;
};

/* Either cost may be NULL, for unknown. */
static int set_counts(const struct row_writer *writer, struct count **counts,
		      const struct cost *first, const struct cost *second, bool at_least)
{
	*counts = snapshot_new_counts(writer->snapshot);
	for (size_t i = 0; *counts && i < writer->snapshot->events.count; i++) {
		const struct simulated_event *event = &writer->events[i];
		const struct cost *cost =
			writer->has_two_runs && event->level == CACHE_L3 ? second : first;

		(*counts)[i].value =
			cost && event->kinds ? cost_sum(cost, event->kinds) : COUNT_UNKNOWN;
		(*counts)[i].at_least = at_least && cost && event->kinds;
	}
	return *counts ? 0 : -ENOMEM;
}

static int set_own_counts(const struct row_writer *writer, struct count **counts,
			  const struct share *first, const struct share *second, bool at_least)
{
	struct cost costs[2] = {};

	if (first)
		costs[0] = cost_less(&first->all, &first->nested);
	if (first && second)
		costs[1] = cost_less(&second->all, &second->nested);
	return set_counts(writer, counts, first ? &costs[0] : nullptr,
			  first && second ? &costs[1] : nullptr, at_least);
}

static bool agree(struct row_writer *writer, const struct cost *first, const struct cost *second)
{
	double instructions = (double)first->of[COST_INSTRUCTIONS];
	bool is_near = second && fabs((double)second->of[COST_INSTRUCTIONS] - instructions) <=
					 RUN_TOLERANCE * instructions;

	writer->has_differing_runs |= writer->has_two_runs && !is_near;
	return is_near;
}

static int set_task(struct task_info *task, const struct process_tally *process)
{
	char comm[COMM_SIZE];

	task->pid = process->pid;
	return optional_copy(&task->comm, command_comm(process->command, comm));
}

static int add_remark(struct snapshot *snapshot, const struct remark *from)
{
	struct remark *remark;

	ARRAY_EACH(known, &snapshot->remarks)
		if (!strcmp(known->name, from->name) && !strcmp(known->reason, from->reason))
			return 0;
	if (!(remark = ARRAY_PUSH(&snapshot->remarks)))
		return -ENOMEM;
	*remark = (struct remark){.refused = from->refused, .extra = from->extra};
	return optional_copy(&remark->name, from->name)
		?: optional_copy(&remark->file, from->file)
		?: optional_copy(&remark->reason, from->reason);
}

static bool knows_nesting(const struct process_tally *process)
{
	return !process->lacks_nesting || process->regions.count == 1;
}

static int add_region(struct row_writer *writer, const struct process_tally *process,
		      const struct region_tally *first, const struct region_tally *second)
{
	const struct simulated_region *all = writer->regions->all.items,
				      *region = &all[first->region];
	struct region_row *row = ARRAY_PUSH(&writer->snapshot->regions);
	bool has_unseen = first->entries > first->seen_entries;
	bool at_least = has_unseen || region->is_partial || process->is_partial;
	int status = 0;

	if (!row)
		return -ENOMEM;
	if (!agree(writer, &first->total, second ? &second->total : nullptr))
		second = nullptr;
	*row = (struct region_row){.calls = first->calls,
				   .completed = first->completed,
				   .abandoned = first->abandoned,
				   .open = first->open,
				   .unmatched_ends = first->unmatched_ends};
	if (has_unseen)
		status = add_remark(
			writer->snapshot,
			&(struct remark){
				region->name, region->file,
				.reason =
					"callgrind did not report some entries, as of a signal handler"});
	ARRAY_EACH(caller, &first->callers)
		if (!status && knows_nesting(process))
			status = region_row_add_caller(
				row,
				caller->region == NO_REGION ? nullptr : all[caller->region].name,
				caller->calls);
	if (!status && first->open)
		status = set_counts(writer, &row->unfinished, &first->unfinished,
				    second ? &second->unfinished : nullptr, false);
	return status
		?: set_task(&row->task, process)
		?: optional_copy(&row->name, region->name)
		?: optional_copy(&row->file, region->file)
		?: optional_copy(&row->build_id, region->build_id)
		?: set_counts(writer, &row->total, &first->total, second ? &second->total : nullptr, at_least)
		?: set_own_counts(writer, &row->self, knows_nesting(process) ? &first->self : nullptr, second ? &second->self : nullptr, at_least);
}

static int add_process(struct row_writer *writer, const struct process_tally *first,
		       const struct process_tally *second)
{
	struct process_row *row = ARRAY_PUSH(&writer->snapshot->processes);
	const struct share *costs = second ? &second->costs : nullptr;
	int status;

	if (!row)
		return -ENOMEM;
	if (!agree(writer, &first->costs.all, costs ? &costs->all : nullptr))
		costs = nullptr;
	status = set_task(&row->task, first)
		?: set_counts(writer, &row->total, writer->is_toggled ? nullptr : &first->costs.all, costs ? &costs->all : nullptr, first->is_partial)
		?: set_own_counts(writer, &row->outside, knows_nesting(first) && !writer->is_toggled ? &first->costs : nullptr, costs, first->is_partial);
	ARRAY_EACH(region, &first->regions)
		status = status
				 ?: add_region(writer, first, region,
					       second ? tally_find(second, region->region)
						      : nullptr);
	return status;
}

/* The process of the second run that had the same place in the order of birth, and the same name.
 */
static const struct process_tally *twin_of(const struct tally *first, const struct tally *second,
					   size_t index)
{
	char comms[2][COMM_SIZE];

	if (!second || second->processes.count != first->processes.count ||
	    strcmp(command_comm(first->processes.items[index].command, comms[0]),
		   command_comm(second->processes.items[index].command, comms[1])) != 0)
		return nullptr;
	return &second->processes.items[index];
}

/* Without a dump at its fork, a child has inherited its parent's costs, unless it ran an exec. */
static bool may_repeat_parent(const struct tally *tally, const struct process_tally *child)
{
	for (const struct process_tally *process = tally->processes.items;
	     child->has_no_fork && process < child; process++)
		if (strcmp(process->command, child->command) == 0)
			return true;
	return false;
}

int rows_add(struct snapshot *snapshot, const struct simulated_event *events,
	     const struct tally *first, const struct tally *second)
{
	struct row_writer writer = {snapshot, events, first->regions, .has_two_runs = second,
				    .is_toggled = first->is_toggled};
	bool is_partial = false;
	int status = 0;

	ARRAY_EACH(region, &first->regions->all)
		snapshot->regions_probed += region->file != nullptr;
	ARRAY_EACH(remark, &first->regions->remarks)
		status = status ?: add_remark(snapshot, remark);
	for (size_t i = 0; !status && i < first->processes.count; i++) {
		if (may_repeat_parent(first, &first->processes.items[i])) {
			status = snapshot_add_loss(
				snapshot,
				"a child's figures may include its parent's, since fork has no symbol",
				1);
			continue;
		}
		is_partial |= first->processes.items[i].is_partial;
		status =
			add_process(&writer, &first->processes.items[i], twin_of(first, second, i));
	}
	if (!status && writer.has_differing_runs)
		status = snapshot_add_note(
			snapshot,
			"Misses of L3 are unknown where the second run did not do the same work as the first. Alone, as in -e L3-misses, they take one run.");
	if (!status && is_partial)
		status = snapshot_add_note(
			snapshot,
			"With a pair, the figures of a child that was forked among threads are lower bounds: its other threads' first costs cannot be told from its parent's.");
	return status;
}

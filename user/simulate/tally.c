/*
 * A function's figures are those of the calls into it. A pair's are those of the dumps from the one
 * at its begin to the one at its end.
 */
#include "simulate/tally.h"

#include "base/cleanup.h"
#include "model/sum.h"
#include "simulate/callgrind.h"
#include "simulate/stacks.h"

/* The item with this key. A new one is zeroed. NULL without memory. */
#define FIND_OR_ADD(array, lookup, key)                                                            \
	({                                                                                         \
		size_t index_ = (array)->count;                                                    \
		lookup_find(lookup, &(key), sizeof(key), &index_) ||                               \
				(!lookup_set(lookup, &(key), sizeof(key), index_) &&               \
				 ARRAY_PUSH(array))                                                \
			? &(array)->items[index_]                                                  \
			: nullptr;                                                                 \
	})

/* One dump that is being added. */
struct step {
	const struct dump *dump;
	struct process_tally *process;
	struct thread_tally *thread;
	struct scope scope;
};

static struct region_tally *row_of(struct process_tally *process, size_t region)
{
	struct region_tally *row = FIND_OR_ADD(&process->regions, &process->region_index, region);

	if (row)
		row->region = region;
	return row;
}

const struct region_tally *tally_find(const struct process_tally *process, size_t region)
{
	size_t index;

	return lookup_find(&process->region_index, &region, sizeof(region), &index)
		       ? &process->regions.items[index]
		       : nullptr;
}

static int add_calls(struct region_tally *row, size_t caller, uint64_t calls)
{
	sum_add(&row->calls, calls);
	ARRAY_EACH(known, &row->callers) {
		if (known->region == caller) {
			sum_add(&known->calls, calls);
			return 0;
		}
	}
	return calls ? ARRAY_ADD(&row->callers, {caller, calls}) : 0;
}

enum ending {
	COMPLETED,
	ABANDONED,
	STILL_OPEN
};

static int close_pair(const struct simulated_regions *regions, struct process_tally *process,
		      struct thread_tally *thread, struct open_pair *pair, enum ending ending)
{
	struct region_tally *row = row_of(process, regions->pairs.items[pair->pair]);

	if (!row)
		return -ENOMEM;
	row->completed += ending == COMPLETED;
	row->abandoned += ending == ABANDONED;
	row->open += ending == STILL_OPEN;
	if (ending == STILL_OPEN)
		cost_add(&row->unfinished, &pair->total);
	if (ending == ABANDONED) {
		struct cost own = cost_less(&pair->self.all, &pair->self.nested);

		if (pair > thread->open.items)
			cost_add(&pair[-1].self.all, &own);
		else
			process->costs.nested = cost_less(&process->costs.nested, &own);
	} else {
		cost_add(&row->total, &pair->total);
		cost_add(&row->self.all, &pair->self.all);
		cost_add(&row->self.nested, &pair->self.nested);
	}
	ARRAY_FREE(&pair->enclosing);
	thread->open.count--;
	memmove(pair, pair + 1, (thread->open.items + thread->open.count - pair) * sizeof(*pair));
	return 0;
}

static int close_all_pairs(const struct simulated_regions *regions, struct process_tally *process)
{
	int status = 0;

	ARRAY_EACH(thread, &process->threads) {
		free(TAKE(thread->trigger));
		while (!status && thread->open.count)
			status =
				close_pair(regions, process, thread,
					   &thread->open.items[thread->open.count - 1], STILL_OPEN);
	}
	return status;
}

static void enter_innermost_pair(struct step *step)
{
	const struct thread_tally *thread = step->thread;
	const struct open_pair *pair =
		thread->open.count ? &thread->open.items[thread->open.count - 1] : nullptr;

	step->scope.around = pair ? step->scope.regions->pairs.items[pair->pair] : NO_REGION;
	step->scope.enclosing = pair ? &pair->enclosing : nullptr;
}

/* The call that the thread's last dump was written at is in this one. */
static struct context find_trigger(const struct step *step, const struct boundary *boundary)
{
	ARRAY_EACH(call, &step->dump->calls)
		if (scope_boundary(&step->scope, context_begin(call->callee)) == boundary)
			return context_caller(context_begin(call->callee));
	return (struct context){};
}

static int open_pair(struct step *step, unsigned number, struct context callers)
{
	struct region_tally *row = row_of(step->process, step->scope.regions->pairs.items[number]);
	struct open_pair *pair;

	enter_innermost_pair(step);
	if (!row || add_calls(row, scope_region(&step->scope, callers), 1) ||
	    !(pair = ARRAY_PUSH(&step->thread->open)))
		return -ENOMEM;
	pair->pair = number;
	row->seen_entries++;
	step->process->lacks_nesting |= step->scope.regions->has_functions && !callers.symbol;
	for (; callers.symbol; callers = context_caller(callers)) {
		const struct boundary *boundary = scope_boundary(&step->scope, callers);

		if (boundary && ARRAY_ADD(&pair->enclosing, boundary->region))
			return -ENOMEM;
	}
	return 0;
}

static int end_pair(struct step *step, unsigned number, enum ending ending)
{
	const struct simulated_regions *regions = step->scope.regions;
	struct region_tally *row;

	ARRAY_EACH(pair, &step->thread->open)
		if (pair->pair == number)
			return close_pair(regions, step->process, step->thread, pair, ending);
	if (!(row = row_of(step->process, regions->pairs.items[number])))
		return -ENOMEM;
	row->unmatched_ends += ending == COMPLETED;
	return 0;
}

static int cross_boundary(struct step *step)
{
	const struct boundary *boundary =
		scope_boundary(&step->scope, context_begin(step->thread->trigger ?: ""));
	size_t count = boundary ? step->scope.regions->pairs.count : 0;
	int status = 0;

	for (unsigned i = 0; !status && i < count; i++)
		if (boundary->ends >> i & 1)
			status = end_pair(step, i, COMPLETED);
	for (unsigned i = 0; !status && i < count; i++)
		if (boundary->begins >> i & 1)
			status = end_pair(step, i, ABANDONED)
					 ?: open_pair(step, i, find_trigger(step, boundary));
	enter_innermost_pair(step);
	return status ?: optional_copy(&step->thread->trigger, step->dump->trigger);
}

/* What a region inside `region` takes its cost from. */
static struct share *share_of(struct step *step, size_t region)
{
	struct region_tally *row;

	if (region == NO_REGION)
		return &step->process->costs;
	if (region == step->scope.around)
		return &step->thread->open.items[step->thread->open.count - 1].self;
	row = row_of(step->process, region);
	return row ? &row->self : nullptr;
}

static int add_call(struct step *step, const struct dump_call *call,
		    const struct boundary *boundary)
{
	const struct scope *scope = &step->scope;
	struct context callee = context_begin(call->callee), callers = context_caller(callee);
	const struct boundary *from = scope_boundary(scope, context_begin(call->caller));
	size_t region = boundary->region, depth = context_depth(callee);
	bool is_from_itself = from && from->region == region;
	bool is_inner = is_from_itself || context_is_recursive(callee) ||
			scope_is_inside(scope, callers, region);
	size_t outer =
		is_from_itself || (is_inner && !depth) ? region : scope_region(scope, callers);
	struct region_tally *row = row_of(step->process, region);
	struct share *share;

	if (!row || (!(boundary->is_part && is_from_itself) && add_calls(row, outer, call->count)))
		return -ENOMEM;
	sum_add(&row->seen_entries, call->count);
	if (!is_inner) {
		sum_add(&row->completed, call->count);
		cost_add(&row->total, &call->cost);
	}
	if (scope_encloses_pair(scope, region))
		return 0;
	step->process->lacks_nesting |= outer == scope->around && (!depth || depth >= CALLER_LIMIT);
	cost_add(&row->self.all, &call->cost);
	if (!(share = share_of(step, outer)))
		return -ENOMEM;
	cost_add(&share->nested, &call->cost);
	return 0;
}

/* A signal handler has no caller, and a pair's begin may have had no dump. This shows it. */
static int add_entries(struct step *step, const struct dump_line *line)
{
	const struct simulated_regions *regions = step->scope.regions;
	const struct boundary *boundary =
		simulated_regions_at(regions, line->object, line->address);

	for (size_t i = 0; boundary && i <= regions->pairs.count; i++) {
		size_t region = i == regions->pairs.count   ? boundary->region
				: boundary->begins >> i & 1 ? regions->pairs.items[i]
							    : NO_REGION;
		struct region_tally *row;

		if (region == NO_REGION)
			continue;
		if (!(row = row_of(step->process, region)))
			return -ENOMEM;
		sum_add(&row->entries, line->executions);
	}
	return 0;
}

static int add_costs(struct step *step)
{
	const struct dump *dump = step->dump;
	int status = 0;

	cost_add(&step->process->costs.all, &dump->total);
	ARRAY_EACH(pair, &step->thread->open)
		cost_add(&pair->total, &dump->total);
	if (step->thread->open.count) {
		cost_add(&step->process->costs.nested, &dump->total);
		cost_add(&share_of(step, step->scope.around)->all, &dump->total);
	}
	ARRAY_EACH(call, &dump->calls) {
		const struct boundary *boundary =
			simulated_regions_at(step->scope.regions, call->object, call->address);

		if (!status && boundary && boundary->region != NO_REGION)
			status = add_call(step, call, boundary);
	}
	ARRAY_EACH(line, &dump->lines)
		status = status ?: add_entries(step, line);
	return status;
}

/* A child's clock starts where its parent's dump at the fork ended, and a new program's at 0. */
static int follow_lineage(struct tally *tally, struct process_tally *process,
			  const struct dump *dump)
{
	struct fork_origin *origin;
	size_t index;

	if (!dump->first_block) {
		process->origin = (struct fork_origin){};
		process->has_cloned = false;
		if (close_all_pairs(tally->regions, process))
			return -ENOMEM;
	} else if (!process->pid) {
		process->origin = lookup_find(&tally->forks, &dump->first_block,
					      sizeof(dump->first_block), &index)
					  ? tally->origins.items[index]
					  : (struct fork_origin){dump->thread, true};
		process->has_cloned = process->origin.has_other_threads;
	}
	process->has_no_fork |= !process->pid && !dump->first_block;
	process->pid = dump->pid;
	if (callgrind_is_fork(dump->trigger)) {
		if (!(origin = FIND_OR_ADD(&tally->origins, &tally->forks, dump->last_block)))
			return -ENOMEM;
		*origin = (struct fork_origin){dump->thread, process->has_cloned};
		process->has_cloned |= callgrind_is_clone(dump->trigger);
	}
	return optional_copy(&process->command, dump->command);
}

int tally_add(void *tally_address, const struct dump *dump)
{
	struct tally *tally = tally_address;
	struct step step = {dump,
			    .process = FIND_OR_ADD(&tally->processes, &tally->pids, dump->pid)};
	struct process_tally *process = step.process;
	int status;

	if (!process || follow_lineage(tally, process, dump) ||
	    !(step.thread = FIND_OR_ADD(&process->threads, &process->thread_index, dump->thread)))
		return -ENOMEM;
	/* A dump at a fork is of one thread. The child inherits what the others had used. */
	if (process->origin.has_other_threads && dump->thread != process->origin.thread &&
	    !step.thread->trigger) {
		process->is_partial = true;
		return optional_copy(&step.thread->trigger, dump->trigger);
	}
	status = scope_begin(&step.scope, tally->regions, dump)
			 ?: cross_boundary(&step) ?: add_costs(&step);
	if (tally->is_toggled)
		step.scope.around = 0;
	if (!status && tally->profile)
		status = stacks_add(tally->profile, tally->profile_kinds, &step.scope, dump);
	scope_free(&step.scope);
	return status;
}

/* PIDs wrap around. */
static int compare_births(const void *left, const void *right, void *first_pid)
{
	const struct process_tally *a = left, *b = right;
	unsigned first = *(pid_t *)first_pid;

	return COMPARE(a->pid - first, b->pid - first);
}

int tally_finish(struct tally *tally, pid_t first_pid)
{
	int status = 0;

	ARRAY_EACH(process, &tally->processes)
		status = status ?: close_all_pairs(tally->regions, process);
	lookup_free(&tally->pids);
	if (tally->processes.count)
		qsort_r(tally->processes.items, tally->processes.count,
			sizeof(*tally->processes.items), compare_births, &first_pid);
	return status;
}

static void free_process(struct process_tally *process)
{
	ARRAY_EACH(row, &process->regions)
		ARRAY_FREE(&row->callers);
	ARRAY_EACH(thread, &process->threads) {
		ARRAY_EACH(pair, &thread->open)
			ARRAY_FREE(&pair->enclosing);
		ARRAY_FREE(&thread->open);
		free(thread->trigger);
	}
	ARRAY_FREE(&process->regions);
	ARRAY_FREE(&process->threads);
	lookup_free(&process->region_index);
	lookup_free(&process->thread_index);
	free(process->command);
}

void tally_free(struct tally *tally)
{
	ARRAY_EACH(process, &tally->processes)
		free_process(process);
	ARRAY_FREE(&tally->processes);
	ARRAY_FREE(&tally->origins);
	lookup_free(&tally->pids);
	lookup_free(&tally->forks);
}

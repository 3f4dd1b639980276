#include "results/unobserved.h"

#include "base/cleanup.h"

#include <string.h>

enum {
	FEW_REGIONS = 8
};

struct region_marks {
	bool is_called;
	bool shows_sampling; /* one of its rows would say so, had it been sampled */
};

struct search {
	const struct result_inputs *inputs;
	const struct process_facts *processes;
	struct deltas *deltas;
	struct region_marks *marks; /* one for each region */
	struct lookup has_row;	    /* by aggregate and region */
	bool has_few_regions;
};

static int add_unseen_calls(const struct result_inputs *inputs, struct deltas *deltas)
{
	ARRAY_EACH(unseen, &inputs->budget->calls) {
		const struct region *region = region_with_id(inputs->regions, unseen->region);
		struct tally *tally;
		size_t aggregate;

		if (!region || !deltas_find_aggregate(deltas, unseen->aggregate, &aggregate))
			continue;
		tally = deltas_find_tally(deltas, aggregate, region, unseen->key);
		if (!tally)
			return -ENOMEM;
		tally->unseen = unseen;
		/* A new thread is taken to be like the others, which says too little to give it a
		 * row. */
		tally->needs_row |= unseen->calls >= 0.5 && (inputs->request->by != BY_THREAD ||
							     unseen->noise < unseen->calls);
	}
	return 0;
}

static int mark_rows(struct search *search)
{
	int status = 0;

	ARRAY_EACH(tally, &search->deltas->tallies) {
		const struct process_facts *process = &search->processes[tally->aggregate];
		struct region_marks *mark;

		if (status || !tally_has_row(tally))
			continue;
		mark = &search->marks[region_index_of(tally->region->id)];
		mark->is_called = true;
		mark->shows_sampling |= !coverage_is_exact(search->inputs, process, tally->region);
		if (process->unprobed)
			status = lookup_set(&search->has_row,
					    (size_t[]){tally->aggregate, tally->region->id},
					    2 * sizeof(size_t), 0);
	}
	return status;
}

static int add_empty(struct deltas *deltas, size_t aggregate, const struct region *region)
{
	struct tally *tally = deltas_find_tally(deltas, aggregate, region, KEY_ID_NONE);

	if (tally)
		tally->needs_row = true;
	return tally ? 0 : -ENOMEM;
}

/*
 * A process that was probed late may have made all of its calls before that. An empty row says so,
 * for each region if they are few, else for those that anyone has called.
 */
static int add_missed_regions(const struct search *search, size_t aggregate)
{
	const struct process_facts *process = &search->processes[aggregate];
	const struct region_table *regions = search->inputs->regions;
	int status = 0;

	ARRAY_EACH(region, &regions->all)
		if (!status && region->is_planned && !region->is_hidden &&
		    (search->marks[region_index_of(region->id)].is_called ||
		     search->has_few_regions || region->is_copied) &&
		    coverage_ran_unprobed(process, region) &&
		    !lookup_find(&search->has_row, (size_t[]){aggregate, region->id},
				 2 * sizeof(size_t), &(size_t){}))
			status = add_empty(search->deltas, aggregate, region);
	return status;
}

/* One that is known to run the file. Else any will do, since those that did may all have ended. */
static size_t likely_caller(const struct search *search, const struct file *file)
{
	const struct result_inputs *inputs = search->inputs;

	for (size_t i = 0; i < search->deltas->aggregates.count; i++) {
		const struct process_facts *process = &search->processes[i];

		if (!process->unprobed && !process->is_exempt &&
		    inputs->maps_file(inputs->context, (pid_t)process->totals->pid, file))
			return i;
	}
	return 0;
}

static bool was_kept_out(const struct region_report *report)
{
	return report->was_hot || report->has_waited;
}

/* Stacks that have led to the choice will give it its rows. */
static bool is_chosen(const struct search *search, const struct region *region)
{
	const struct request *request = search->inputs->request;

	return request->surveys && region->spec < request->regions.count &&
	       request->regions.items[region->spec].is_chosen;
}

/* Without a row, a region would seem never to have run. */
static int add_unseen_regions(const struct search *search)
{
	int status = 0;

	ARRAY_EACH(region, &search->inputs->regions->all)
		if (!status && !is_chosen(search, region) && region->file && !region->is_hidden &&
		    !region->is_of_runtime &&
		    !search->marks[region_index_of(region->id)].shows_sampling &&
		    (region->is_planned ? was_kept_out(coverage_report(search->inputs, region))
					: region->is_on_stacks))
			status = add_empty(search->deltas, likely_caller(search, region->file),
					   region);
	return status;
}

/* It may have run on in other code. A pattern's functions are too many for that. */
static int add_hidden_functions(const struct search *search)
{
	const struct request *request = search->inputs->request;
	size_t aggregate;
	int status = 0;

	ARRAY_EACH(region, &search->inputs->regions->all)
		if (!status && region->may_be_interpreted && !region->was_on_stack &&
		    (search->has_few_regions ||
		     !strpbrk(request->regions.items[region->spec].begin, "*?[")) &&
		    deltas_find_aggregate(search->deltas, region->last_aggregate, &aggregate))
			status = add_empty(search->deltas, aggregate, region);
	return status;
}

static bool are_few(const struct region_table *regions)
{
	size_t count = 0;

	ARRAY_EACH(region, &regions->all)
		count += !region->is_hidden;
	return count <= FEW_REGIONS;
}

int unobserved_add_tallies(const struct result_inputs *inputs,
			   const struct process_facts *processes, struct deltas *deltas)
{
	AUTO_FREE struct region_marks *marks =
		calloc(inputs->regions->all.count + 1, sizeof(*marks));
	struct search search = {inputs, processes, deltas, .marks = marks,
				.has_few_regions = are_few(inputs->regions)};
	int status = marks ? add_unseen_calls(inputs, deltas) ?: mark_rows(&search) : -ENOMEM;

	for (size_t i = 0; !status && i < deltas->aggregates.count; i++)
		status = processes[i].unprobed && !processes[i].unprobed->is_of_all_processes
				 ? add_missed_regions(&search, i)
				 : 0;
	lookup_free(&search.has_row);
	/* Once for each snapshot, and not for each batch of processes that have ended. */
	if (!status && deltas->scope != DELTAS_OF_ENDED && deltas->aggregates.count)
		status = add_unseen_regions(&search) ?: add_hidden_functions(&search);
	return status;
}

#include "model/runs.h"

#include "model/latency.h"

#include <math.h>
#include <string.h>

/* PIDs, paths and keys differ between builds and runs; names do not. */
static int run_add(struct run_sum *run, const struct snapshot *snapshot)
{
	const struct snapshot *sum = &run->merger.sum;
	size_t known = sum->regions.count;
	int status;

	run->merger.by = BY_REGION;
	run->merger.without_keys = run->merger.without_files = run->merger.sequential = true;
	status = merger_add(&run->merger, snapshot);
	for (size_t i = known; !status && i < sum->regions.count; i++)
		status = lookup_set(&run->names, sum->regions.items[i].name,
				    strlen(sum->regions.items[i].name), i);
	return status;
}

bool run_begins(const struct snapshot *snapshot, uint32_t *last_interval)
{
	bool continues = *last_interval && snapshot->interval > *last_interval;

	*last_interval = snapshot->interval;
	return !continues;
}

static int note_caller(struct runs *runs, const char *name)
{
	size_t index = runs->callers.count;

	if (!lookup_find(&runs->names, name, strlen(name), &index) &&
	    (!ARRAY_PUSH(&runs->callers) || lookup_set(&runs->names, name, strlen(name), index)))
		return -ENOMEM;
	return ARRAY_ADD(&runs->callers.items[index].list, runs->each.count - 1);
}

int runs_add_each(struct runs *runs, const struct snapshot *snapshot, bool begins_run)
{
	const struct snapshot *sum;
	struct run_sum *run;
	size_t known;
	int status;

	if (begins_run && !ARRAY_PUSH(&runs->each))
		return -ENOMEM;
	run = &runs->each.items[runs->each.count - 1];
	sum = &run->merger.sum;
	known = sum->regions.count;
	status = run_add(run, snapshot);
	for (size_t i = known; !status && i < sum->regions.count; i++)
		status = note_caller(runs, sum->regions.items[i].name);
	return status;
}

int runs_add(struct runs *runs, const struct snapshot *snapshot)
{
	return runs_add_each(runs, snapshot, run_begins(snapshot, &runs->last_interval))
		       ?: run_add(&runs->all, snapshot);
}

static void run_free(struct run_sum *run)
{
	merger_free(&run->merger);
	lookup_free(&run->names);
}

void runs_free(struct runs *runs)
{
	ARRAY_EACH(run, &runs->each)
		run_free(run);
	ARRAY_FREE(&runs->each);
	run_free(&runs->all);
	ARRAY_EACH(numbers, &runs->callers)
		ARRAY_FREE(&numbers->list);
	ARRAY_FREE(&runs->callers);
	lookup_free(&runs->names);
}

const struct region_row *run_find(const struct run_sum *run, const char *name)
{
	size_t index;

	return lookup_find(&run->names, name, strlen(name), &index)
		       ? &run->merger.sum.regions.items[index]
		       : nullptr;
}

struct figure run_figure(const struct run_sum *run, const struct quantity *quantity)
{
	const struct region_row *row = quantity->region ? run_find(run, quantity->region) : nullptr;
	const struct snapshot *sum = &run->merger.sum;
	size_t event;

	if (quantity->region && !row)
		return (struct figure){.value = quantity_adds_up(quantity) ? 0 : NAN};
	if (row && quantity->kind == QUANTITY_CALLS)
		return region_calls(row);
	if (row && quantity->kind == QUANTITY_QUANTILE)
		return region_quantile(row, quantity->quantile);
	if (!quantity->event || !snapshot_find_event(sum, quantity->event, &event))
		return (struct figure){.value = NAN};
	if (row)
		return quantity_adds_up(quantity) ? region_total(row, event)
						  : region_per_call(row, event);
	return figure_of_observed(
		count_at(sum->processes.count ? sum->processes.items->total : nullptr, event));
}

static void repeated_add(struct repeated *repeated, struct figure figure)
{
	if (!isnan(figure.value))
		spread_add(&repeated->spread, figure.value);
	figure_add(&repeated->mean, figure);
}

struct repeated runs_repeated(const struct runs *runs, const struct quantity *quantity)
{
	const char *region = quantity->region;
	struct repeated repeated = {};
	size_t index, absent = region ? runs->each.count : 0;

	if (!region) {
		ARRAY_EACH(run, &runs->each)
			repeated_add(&repeated, run_figure(run, quantity));
	} else if (lookup_find(&runs->names, region, strlen(region), &index)) {
		ARRAY_EACH(number, &runs->callers.items[index].list)
			repeated_add(&repeated, run_figure(&runs->each.items[*number], quantity));
		absent -= runs->callers.items[index].list.count;
	}
	if (quantity_adds_up(quantity))
		spread_add_zeros(&repeated.spread, absent);
	repeated.mean = figure_divide(repeated.mean,
				      (struct figure){.value = (double)repeated.spread.count});
	return repeated;
}

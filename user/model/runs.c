#include "model/runs.h"

#include <math.h>
#include <string.h>

/* PIDs, paths and keys differ between builds and runs; names do not. */
static int run_add(struct run *run, const struct snapshot *snapshot)
{
	const struct snapshot *sum = &run->merger.sum;
	size_t known = sum->regions.count;
	int status;

	run->merger.by = BY_REGION;
	run->merger.without_keys = run->merger.without_files = run->merger.in_turn = true;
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

int runs_add_apart(struct runs *runs, const struct snapshot *snapshot, bool begins_run)
{
	if (begins_run && !ARRAY_PUSH(&runs->each))
		return -ENOMEM;
	return run_add(&runs->each.items[runs->each.count - 1], snapshot);
}

int runs_add(struct runs *runs, const struct snapshot *snapshot)
{
	return runs_add_apart(runs, snapshot, run_begins(snapshot, &runs->last_interval))
		       ?: run_add(&runs->all, snapshot);
}

static void run_free(struct run *run)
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
}

const struct region_row *run_find(const struct run *run, const char *name)
{
	size_t index;

	return lookup_find(&run->names, name, strlen(name), &index)
		       ? &run->merger.sum.regions.items[index]
		       : NULL;
}

struct figure run_total(const struct run *run, const char *region, const char *event)
{
	const struct region_row *row = region ? run_find(run, region) : NULL;
	const struct snapshot *sum = &run->merger.sum;
	size_t index;

	if (!event)
		return row ? region_calls(row) : (struct figure){0};
	if (!snapshot_find_event(sum, event, &index) || sum->events.items[index].reason)
		return (struct figure){.value = NAN};
	if (region)
		return row ? region_total(sum, row, index) : (struct figure){0};
	return figure_of(
		count_at(sum->processes.count ? sum->processes.items->total : NULL, index));
}

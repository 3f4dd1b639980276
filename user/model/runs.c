#include "model/runs.h"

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

int runs_add(struct runs *runs, const struct snapshot *snapshot)
{
	bool continues = runs->last_interval && snapshot->interval > runs->last_interval;

	runs->last_interval = snapshot->interval;
	if (!continues && !ARRAY_PUSH(&runs->each))
		return -ENOMEM;
	return run_add(&runs->each.items[runs->each.count - 1], snapshot)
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

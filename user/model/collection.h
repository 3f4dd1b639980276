/* Results that are read as one: the intervals of a run, repeated runs, the hosts of a fleet. */
#pragma once

#include "base/error.h"
#include "model/runs.h"
#include "model/timeline.h"

/* Zero it, but for the settings. After a failure it can only be freed. */
struct collection {
	/* Without `regroups`, one run keeps its rows, and several merge by region. */
	bool regroups;
	enum grouping by;
	bool keeps_timeline, keeps_runs;

	struct timeline timeline;
	struct runs runs; /* only `each`, and only if there are several */
	uint64_t part_count, run_count;

	struct snapshot first; /* a lone result stays as it was saved */
	struct merger merger;
	uint32_t last_interval;
};

/* May take over the snapshot, leaving it zeroed. */
int collection_add(struct collection *collection, struct snapshot *snapshot, struct error *error);

/* What is added next begins a run, whatever the number of its interval. */
void collection_end_run(struct collection *collection);

/* Needs at least one part, and nothing may be added after it. The collection owns the sum. */
int collection_finish(struct collection *collection, struct snapshot **sum);
void collection_free(struct collection *collection);

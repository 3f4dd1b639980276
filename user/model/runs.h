/* One side of a comparison: its runs apart and together, with a row for each region's name. */
#pragma once

#include "model/merger.h"

struct run {
	struct merger merger;
	struct lookup names; /* into merger.sum.regions */
};

/* Zeroed, it has no runs. */
struct runs {
	ARRAY(struct run) each;
	struct run all;
	uint32_t last_interval;
};

/* Adds a run, or a further interval of the last one. */
int runs_add(struct runs *runs, const struct snapshot *snapshot);
void runs_free(struct runs *runs);

/* NULL if the run did not call it. */
const struct region_row *run_find(const struct run *run, const char *name);

/* Repeated runs, apart and together, with a row for each region's name. */
#pragma once

#include "model/figures.h"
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

/* Whether a snapshot begins a run, given the interval before it, which is then updated. */
bool run_begins(const struct snapshot *snapshot, uint32_t *last_interval);

/* Adds a run, or a further interval of the last one. */
int runs_add(struct runs *runs, const struct snapshot *snapshot);

/* The same, but leaves `all` empty. */
int runs_add_apart(struct runs *runs, const struct snapshot *snapshot, bool begins_run);
void runs_free(struct runs *runs);

/* NULL if the run did not call it. */
const struct region_row *run_find(const struct run *run, const char *name);

/* A region's total, which is 0 if it was not called. NULL is the whole target, or the calls. */
struct figure run_total(const struct run *run, const char *region, const char *event);

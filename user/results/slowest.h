/* What --slowest has kept in the maps -> a snapshot's slowest calls. */
#pragma once

#include "results/results.h"

struct keyed_band {
	struct band_key key;
	struct band band;
};

/* Fill in the first two fields. */
struct slowest {
	const struct result_inputs *inputs;
	struct snapshot *snapshot;
	struct lookup index; /* a region's ID -> its place in the snapshot's `slowest` */
	ARRAY(struct keyed_band) bands;
};

/* Visitors of the two maps, which have the entries deleted. */
table_visitor slowest_visit_call, slowest_visit_band;

/* Keeps a process's long waits in a region until the snapshot is made. */
int slowest_keep_waits(const struct result_inputs *inputs, const struct region *region,
		       const struct aggregate *process, const stack_waits *waits);
void region_waits_free(struct region_waits *waits);

/* After the visits: adds the long waits, the typical call and the tail. */
int slowest_finish(struct slowest *slowest);
void slowest_free(struct slowest *slowest);

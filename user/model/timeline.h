/* How the intervals of one run went: each event's total, and each region's calls. */
#pragma once

#include "base/lookup.h"
#include "model/figures.h"

struct timeline_point {
	size_t interval; /* an index into `elapsed_ns` */
	double amount;	 /* NAN if unknown */
};

/* An interval without a point had none. */
struct time_series {
	ARRAY(struct timeline_point) points;
	bool estimated;
};

/* A zeroed timeline is empty. */
struct timeline {
	ARRAY(uint64_t) elapsed_ns; /* of each interval */
	ARRAY(struct time_series) series;
	struct lookup events, regions; /* by name, into `series` */
};

int timeline_add(struct timeline *timeline, const struct snapshot *snapshot);

/* NULL if there is nothing to draw. `names` is the timeline's `events` or `regions`. */
const struct time_series *timeline_find(const struct timeline *timeline, const struct lookup *names,
					const char *name);
void timeline_free(struct timeline *timeline);

/*
 * What share of a region's calls was observed. Work is the target's CPU time less the probes'
 * cost: time would undercount, since the target is slow exactly while it is observed.
 */
#pragma once

#include <stdbool.h>

/* What happened between two changes of a region's probing. */
struct stretch {
	double work_ns, probes_ns; /* of the target */
	double calls, wall_ns;	   /* of the region */
};

enum stretch_kind {
	STRETCH_EXACT,
	STRETCH_WINDOW,
	STRETCH_UNSEEN,
	STRETCH_KIND_COUNT
};

/* A zeroed one has seen everything. */
struct sampling {
	struct stretch sums[STRETCH_KIND_COUNT];
	bool has_gaps;
	bool was_hot;	 /* its gaps came because it was dear, so they hold more than their share */
	bool lacks_work; /* the work in some stretch is not known */
	double cut_calls; /* began in view, and outlasted their probes */
	/* Over the windows, for the error of calls / work. */
	double windows, calls_squared, work_squared, calls_by_work;
};

void sampling_add(struct sampling *sampling, enum stretch_kind kind, const struct stretch *stretch);

/* The observed share of calls. False if totals scaled by it could be more than 15% off. */
bool sampling_coverage(const struct sampling *sampling, double *coverage);

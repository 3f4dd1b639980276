/* What changed between two results: regions for each call, the whole target for each run. */
#pragma once

#include "base/error.h"
#include "model/figures.h"
#include "model/runs.h"

enum {
	LEAST_REPEATS = 3 /* on each side, to tell a change from noise */
};

/* How far a measure may rise. A measure is an event's name, "calls", "p50" or "p99". */
struct limit {
	const char *measure;
	double share;
};

enum significance {
	SIGNIFICANCE_UNTESTED, /* too few repeats, or an unknown figure */
	SIGNIFICANCE_NOISE,    /* within the two errors, or within the spread of the runs */
	SIGNIFICANCE_REAL,
};

struct change {
	const char *measure;
	bool is_event;
	enum unit unit;
	struct figure before, after;
	double share; /* of `before`; INFINITY from 0, NAN if either is unknown */
	enum significance significance;
	const struct limit *limit; /* optional */
	bool crossed;		   /* over its limit, and not by noise */
};

enum presence {
	PRESENT_IN_BOTH,
	PRESENT_AFTER,
	PRESENT_BEFORE,
};

struct compared {
	const char *name; /* NULL for the whole target */
	enum presence presence;
	ARRAY(struct change) changes;
	bool crossed;
	double moved_ns; /* the change in wall-time per call, times the calls */
};

/* Points into the runs and the limits that it was made from. */
struct comparison {
	const struct runs *before, *after;
	/* Those that crossed come first, then the rest by moved_ns, and the target last. */
	ARRAY(struct compared) rows;
	size_t limit_count, crossed_count;
};

/*
 * Limits hold for each region that both sides called, or for the whole target if neither has
 * regions. A limit that cannot be checked is an error. Free the comparison after a failure too.
 */
int comparison_make(const struct runs *before, const struct runs *after, const struct limit *limits,
		    size_t limit_count, struct comparison *comparison, struct error *error);
void comparison_free(struct comparison *comparison);

static inline bool comparison_is_simulated(const struct comparison *comparison)
{
	return comparison->after->all.merger.sum.simulated;
}

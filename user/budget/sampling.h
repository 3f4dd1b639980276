/*
 * What share of a region's calls was observed. Each window gives calls for each unit of the
 * target's work, and the gap before it is filled at that rate. Time would undercount, since the
 * target is slow exactly while it is observed.
 */
#pragma once

#include "budget/budget.h"

/* The ways to measure work. The one with the least error is used. */
enum gauge {
	GAUGE_CPU_TIME,	    /* less `probes_ns`, so poor where that is most of it */
	GAUGE_INSTRUCTIONS, /* in user mode */
	GAUGE_INPUT,	    /* bytes read; a guide only where the probes slow it down too */
	GAUGE_COUNT
};

/* What the target did between two changes of some region's probing. */
struct work {
	double amounts[GAUGE_COUNT]; /* NAN if unknown */
	double probes_ns;	     /* as calibrated */
	double emulated_ns; /* the part of that which they would cost with no single steps */
	double crowding_ns; /* the sum over threads of their probes' cost, squared, over their work
			     */
};

struct stretch {
	struct work work;
	double calls, wall_ns; /* of the region, as observed */
};

enum stretch_kind {
	STRETCH_EXACT,
	STRETCH_WINDOW,
	STRETCH_UNSEEN, /* but for a few calls at its edges */
	STRETCH_KIND_COUNT
};

/* The gaps, filled by one gauge. */
struct filling {
	double windows, calls, variance, gaps_squared;
	bool has_rate;
	double rate, rate_step; /* in the last window, and its change from the one before */
	double gap, seen_work, seen_calls; /* since then */
};

/* A zeroed one has seen everything. */
struct sampling {
	struct stretch sums[STRETCH_KIND_COUNT];
	bool has_gaps;
	bool was_hot; /* its gaps came because it was dear, so they hold more than their share */
	double cut_calls; /* began in view, and outlasted their probes */
	double skew_ns,
		unslowed_ns; /* over the windows: how unevenly the probes slowed the threads */
	struct filling fillings[GAUGE_COUNT];
};

struct observed {
	double share;	/* of the calls */
	bool is_known;	/* within 15% */
	bool is_uneven; /* the calls in the windows are unlike the others, so only their number
			   scales */
};

/* Adds a stretch in which the region was probed in this way. */
void sampling_add(struct sampling *sampling, enum probing probing, const struct stretch *stretch);
struct observed sampling_coverage(const struct sampling *sampling);

/* Starts the next interval. Its first window is compared with this one's last. */
void sampling_restart(struct sampling *sampling);

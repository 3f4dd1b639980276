/*
 * What share of a region's calls was observed. Each window gives calls for each unit of the
 * target's work, and the off period before it is filled at that rate. Time would undercount, since
 * the target is slow exactly while it is observed.
 */
#pragma once

#include "budget/budget.h"

/* The ways to measure work. The one with the least error is used. */
enum work_proxy {
	PROXY_CPU_TIME,	    /* less `probes_ns`, so poor where that is most of it */
	PROXY_INSTRUCTIONS, /* in user mode */
	PROXY_INPUT,	    /* bytes read; a guide only where the probes slow it down too */
	PROXY_CLOCK,	    /* time itself, where the probes take too little of it to matter */
	PROXY_COUNT
};

/* What the target did between two changes of some region's probing. */
struct work {
	double amounts[PROXY_COUNT]; /* NAN if unknown */
	double probes_ns;	     /* as calibrated */
	double setup_ns; /* what their breakpoints cost new processes, which is no CPU time here */
	double emulated_ns; /* the part of that which they would cost with no single steps */
	double skew_ns;	    /* the sum over threads of their probes' cost, squared, over their work
			     */
};

struct stretch {
	struct work work;
	double calls, wall_ns, faults; /* of the region, as observed */
};

enum stretch_kind {
	STRETCH_EXACT,
	STRETCH_WINDOW,
	STRETCH_UNSEEN, /* but for a few calls at its edges */
	STRETCH_WAITED, /* not because it was expensive */
	STRETCH_KIND_COUNT
};

enum {
	PERIOD_COUNT = 8
};

/* Some windows in a row: their calls, and those of the off periods that they fill. */
struct period {
	double seen_calls, filled_calls;
};

/* One thing that the windows count. */
struct series {
	double seen; /* since the last off period was filled */
	double rate,
		step; /* for each unit of work in the last window; its change from the one before */
	double filled, variance;
};

/* The off periods, filled by one proxy. */
struct filling {
	unsigned windows, period_shift; /* a period is 1 << period_shift windows */
	struct period periods[PERIOD_COUNT];
	struct series calls, wall_ns, faults;
	bool has_rate;
	double off_work, seen_work; /* since the last off period was filled */
	double off_work_squared;
};

/* A zeroed one has seen everything. */
struct sampling {
	struct stretch sums[STRETCH_KIND_COUNT];
	bool has_waited, was_hot; /* it has such stretches, or unseen ones */
	double truncated_calls;	  /* began in view, and outlasted their probes */
	double skew_ns,
		unslowed_ns; /* over the windows: how unevenly the probes slowed the threads */
	struct filling fillings[PROXY_COUNT];
};

struct observed {
	double share;
	bool is_known;		/* within 15% */
	bool is_skewed;		/* one factor does not do for the calls' times too */
	bool has_bursty_faults; /* its faults come in bursts, which so few windows cannot weigh */
	bool drifts; /* the share changed during the run, so it does not hold for a part of the
			calls */
	double calls;
};

/* Adds a stretch in which the region was probed in this way. */
void sampling_add(struct sampling *sampling, enum probing probing, const struct stretch *stretch);

/* Of the calls while the region was exact, or waited to be. */
struct observed sampling_exact_coverage(const struct sampling *sampling);

/* Of the calls while it was sampled. */
struct observed sampling_coverage(const struct sampling *sampling);

/* Starts the next interval. Its first window is compared with this one's last. */
void sampling_restart(struct sampling *sampling);

/*
 * Estimates one region's calls in one process, or in one program. Windows give calls for each ns of
 * CPU time, and the gaps between them are filled at that rate by the CPU time that was used in
 * them. Filling by the clock would undercount, since the target is slow while it is observed.
 */
#pragma once

#include "base/array.h"

#include <stdint.h>

/* Calls, and the part of them that is in doubt whichever windows were taken. */
struct amount {
	double calls, bias;
};

/* The calls that have one value of --split. Rates are as if the probes had slowed nothing. */
struct series {
	uint32_t region, key;
	struct amount seen; /* in the window that is being added */
	struct amount rate; /* for each ns of the last window's length */
	double peak_rate;   /* for each ns of CPU time */

	/* In this sample: the gaps times the rates around them, and sums of the steps in the rate.
	 */
	struct amount sum;
	double steps_squared, steps_by_load;

	/* In this interval, before this sample. */
	struct amount filled;
	double counted, variance;
};

/*
 * One window may see only a part of a program's cycle, with more or less of its CPU time than of
 * its calls. So the calls and the CPU time of several are added up before they are divided, and
 * such a run of windows is a sample. A load is CPU time for each ns. A zeroed track has seen
 * nothing.
 */
struct track {
	ARRAY(struct series) keys; /* sorted */
	struct series all;
	double gap_ns;	     /* CPU time since the last window */
	double load;	     /* in that window */
	uint64_t until_ns;   /* its end */
	bool has_rate;	     /* it was taken just before `gap_ns` */
	double full_windows; /* how many windows it has run through, in all */

	struct sample_sums {
		double gaps_ns, wall_ns;
		double load, steps_squared; /* as in a series */
		unsigned windows;
	} sample;

	/* In this interval. */
	double unseen_ns;
	unsigned windows;
};

struct estimate {
	double calls, noise, bias;
};

void track_add_gap(struct track *track, double cpu_ns);

/* For a window, add its calls first. `weight` undoes the slowdown of the thread that made them. */
int track_add_calls(struct track *track, uint32_t region, uint32_t key, double calls,
		    struct amount weight);
void track_add_window(struct track *track, double cpu_ns, uint64_t from_ns, uint64_t until_ns);

/* The load has only just changed, so the gap so far is filled from the window before it alone. */
void track_end_phase(struct track *track);

/* The region is exact, so the last window says nothing of the next gap. */
void track_interrupt(struct track *track);

/* NULL if it has no such calls. */
const struct series *track_find(const struct track *track, uint32_t region, uint32_t key);

/* The calls in all gaps so far. They do not include `counted`. */
struct estimate track_estimate(const struct track *track, const struct series *series);

/* Multiply each key's noise by this. It is over 1 if the keys rise and fall together. */
double track_noise_factor(const struct track *track);

/* Starts the next interval. */
void track_restart(struct track *track);
void track_free(struct track *track);

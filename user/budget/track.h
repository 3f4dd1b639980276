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

/* The calls that have one value of --split. */
struct series {
	uint32_t region, key;
	struct amount seen; /* in the current sample, as if the probes had slowed nothing */
	struct amount rate; /* for each ns, in the last sample */
	double peak_rate;

	/* In this interval. */
	struct amount filled;
	double counted, variance;
};

/*
 * A sample is a window, or as many in a row as it takes for the process to have run through half
 * of one. A zeroed track has seen nothing.
 */
struct track {
	ARRAY(struct series) keys; /* sorted */
	struct series all;
	double gap_ns;		  /* CPU time that is not filled yet */
	double seen_ns, fullness; /* of the current sample */
	unsigned samples;
	bool has_rate; /* the last sample was taken just before `gap_ns` */

	/* In this interval. */
	double unseen_ns;
	unsigned new_samples;
};

struct estimate {
	double calls, noise, bias;
};

void track_add_gap(struct track *track, double cpu_ns);

/* For a window, add its calls first. `weight` undoes the slowdown of the thread that made them. */
int track_add_calls(struct track *track, uint32_t region, uint32_t key, double calls,
		    struct amount weight);
void track_add_window(struct track *track, double cpu_ns, double wall_ns);

/* The region is exact, so the last sample says nothing of the next gap. */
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

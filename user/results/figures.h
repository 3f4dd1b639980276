/* The figures of a region's row, from sums of readings. The library builds its rows with this too.
 */
#pragma once

#include "events/events.h"

struct call_sums {
	uint64_t total[SLOT_LIMIT], self[SLOT_LIMIT];
	uint64_t unfinished[SLOT_LIMIT]; /* the part of `total` that open calls have used */
};

/* Fill in the row's calls and latency first. */
int figures_fill(struct region_row *row, const struct call_sums *sums, struct counting counting);

/* A self above its total is the error of the correction for the probes' cost. */
void figures_cap_self(struct region_row *row, size_t event_count);

/* Takes a region's self out of a process's `outside`. */
void figures_take_away(struct count *outside, struct count self);

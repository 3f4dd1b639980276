/*
 * The totals of a Go region. A goroutine moves between threads, so probes give only its wall time.
 * The rest comes from the stacks of threads, and from those of goroutines that have no thread.
 */
#pragma once

#include "results/estimation.h"

/* Call it after estimation_fill. It replaces those of the row's estimates that stacks give. */
int goroutines_fill(const struct estimation *estimation, const struct tally *tally,
		    struct region_row *row, size_t event_count);

/* Goroutines' waits are not their threads', so those are unknown outside the regions. */
int goroutines_hide_waits(const struct result_inputs *inputs, struct count *outside, size_t count);

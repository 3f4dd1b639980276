/* What the calls that windows have timed say of all that were not probed exactly. */
#pragma once

#include "events/estimates.h"
#include "results/results.h"

/* The calls that the windows stand for. */
static inline double windows_calls(const struct tally *tally)
{
	return (double)tally->sampled.calls + (tally->unseen ? tally->unseen->calls : 0);
}

/* What they used, if they were like the timed ones. `sums` is the total of those, or their self. */
struct slot_estimates windows_scale(const struct result_inputs *inputs, const struct tally *tally,
				    const uint64_t *sums);

/* `waits` are the region's long ones, and `all_calls` its windows_calls, both over all keys. */
int windows_weigh_latency(const struct result_inputs *inputs, const struct tally *tally,
			  const struct histogram *waits, double all_calls,
			  struct histogram *latency);

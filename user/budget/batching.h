/*
 * Whether the tool can afford to deal with each fork, exec and exit at once. If not, it takes them
 * in batches, and leaves short-lived processes alone. Pure logic: no clock, no kernel.
 */
#pragma once

#include <stdint.h>

/* A zeroed one is ready for its first step. */
struct batching {
	bool is_on;
	uint64_t wake_ns; /* when the next batch is due; only while it is on */

	/* Private. */
	uint64_t last_ns;
	double debt_ns;
	double prompt_ns, prompt_events; /* of the latest events that were dealt with at once */
};

/* Since the last step, `events` have cost `cost_ns`. `rate` is the whole budget, for each ns. */
void batching_step(struct batching *batching, uint64_t now_ns, double events, double cost_ns,
		   double rate);

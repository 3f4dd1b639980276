/* Probes on the instructions by which a call ends, or leaves its function by a tail jump. */
#pragma once

#include "probes/planner.h"

struct exits {
	bool are_added;
	/* A tail jump leads to code that others use too. Only a return site sees that call end. */
	bool needs_return_sites;
	struct call_cost cost; /* with the entry, and without return sites */
};

/*
 * Adds them after the entry's sites, which start at `first`. Adds none if some way out is unknown,
 * takes no probe or is in a loop.
 */
struct exits exits_add(struct planner *planner, const struct flow *flow, size_t first);

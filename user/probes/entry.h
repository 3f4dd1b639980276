/* Where to probe the start of a call. */
#pragma once

#include "probes/planner.h"
#include "probes/slide.h"

/* The branch that leads back to the first instruction within one call, or null. */
const struct instruction *entry_loop_branch(const struct planner *planner, const struct flow *flow);

/*
 * Finds the instruction to probe, which each call runs exactly once. If there is none, refuses the
 * region and returns false.
 */
bool entry_find(struct planner *planner, const struct flow *flow, struct slide_limits limits,
		struct spot *spot);

/* For a function that starts with a loop: adds a site in each caller, or refuses the region. */
void entry_add_in_callers(struct planner *planner, const struct flow *flow);

/* Probes on the instructions by which a call ends, in its function and those it jumps to. */
#pragma once

#include "probes/planner.h"

/* Adds them. If some way out cannot be probed, it adds none, words why, and returns false. */
bool exits_add(struct planner *planner, const struct flow *flow, unsigned hazards,
	       struct error *obstacle);

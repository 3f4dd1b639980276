/* Which steps of a function count as an instance's, given that compilers interleave lines. */
#pragma once

#include "probes/flow.h"

enum side {
	OUTSIDE,
	INSIDE
};

/* Whether the step does too little for it to matter which side it is counted on. */
bool range_steps_is_filler(const struct flow *flow, uint32_t step);

/* Sets a side for each step: the instance's own, and the short stretches of filler between them. */
void range_steps_mark(const struct flow *flow, const struct address_ranges *instance,
		      uint8_t *sides);

/* Gives up filler that was hoisted before the rest of the instance, or sunk after it. */
int range_steps_drop_strays(const struct flow *flow, uint8_t *sides);

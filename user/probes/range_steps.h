/*
 * Decides which instructions of a function count as inside a set of address ranges. Compilers
 * interleave source lines, so the ranges in DWARF have holes and outliers.
 */
#pragma once

#include "probes/flow.h"

enum side {
	OUTSIDE,
	INSIDE
};

/* Filler is an instruction that is too cheap for it to matter on which side it is counted. */
bool range_steps_is_filler(const struct flow *flow, uint32_t step);

/* Sets the side of each step. Inside are the ranges, and short runs of filler between them. */
void range_steps_mark(const struct flow *flow, const struct address_ranges *instance,
		      uint8_t *sides);

/* Moves outside the strays: filler that the compiler hoisted before the rest, or sank after it. */
int range_steps_drop_strays(const struct flow *flow, uint8_t *sides);

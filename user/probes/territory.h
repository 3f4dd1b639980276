/* Which steps of a function count as a piece's, given that compilers interleave lines. */
#pragma once

#include "probes/flow.h"

enum side {
	OUTSIDE,
	INSIDE
};

/* Whether the step does too little for it to matter which side it is counted on. */
bool territory_is_filler(const struct flow *flow, uint32_t step);

/* Sets a side for each step: the piece's own, and the short stretches of filler between them. */
void territory_mark(const struct flow *flow, const struct code_piece *piece, uint8_t *sides);

/* Gives up filler that was hoisted before the rest of the piece, or sunk after it. */
int territory_drop_strays(const struct flow *flow, uint8_t *sides);

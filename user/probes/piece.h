/* The bounds of source lines or an inlined copy, within a function's control flow. */
#pragma once

#include "probes/planner.h"

struct piece_bounds {
	ARRAY(struct spot) begins, ends;
	const char *doubt; /* why it has no certain bounds, or NULL */
};

/* Each pass through the piece meets one begin, and one end unless it is left by unwinding. */
int piece_bounds_find(const struct flow *flow, const struct code_piece *piece, bool is_inlined,
		      struct piece_bounds *bounds);
void piece_bounds_free(struct piece_bounds *bounds);

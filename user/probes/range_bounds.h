/* The bounds of source lines or an inlined copy, within a function's control flow. */
#pragma once

#include "probes/planner.h"

struct range_bounds {
	ARRAY(struct spot) begins, ends;
	const char *problem; /* why it has no certain bounds, or NULL */
};

/* Each pass through the instance meets one begin, and one end unless it is left by unwinding. */
int range_bounds_find(const struct flow *flow, const struct address_ranges *instance,
		      bool is_inlined, struct range_bounds *bounds);
void range_bounds_free(struct range_bounds *bounds);

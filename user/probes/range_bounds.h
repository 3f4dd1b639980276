/* Where control enters and leaves the address ranges of source lines or an inlined copy. */
#pragma once

#include "probes/planner.h"

struct range_bounds {
	ARRAY(struct spot) begins, ends;
	const char *problem; /* why it has no certain bounds, or NULL */
};

/* Each pass through the ranges hits one begin, and one end unless an exception leaves them. */
int range_bounds_find(const struct flow *flow, const struct address_ranges *instance,
		      bool is_inlined, struct range_bounds *bounds);
void range_bounds_free(struct range_bounds *bounds);

/*
 * Probes in a function's callers, just after their calls. One traps once for each call, however
 * the function ends.
 */
#pragma once

#include "probes/references.h"

struct return_sites {
	size_t count, stepped;
	size_t joined;	 /* that other paths lead to as well */
	size_t unusable; /* calls that got no site */
};

/* Adds a site for each call, and for each call of a function that jumps to this one. */
struct return_sites return_sites_add(struct planner *planner, const struct callers *callers);

/* An IFUNC that is not bound yet: each implementation that its resolver may return is probed. */
#pragma once

#include "probes/planner.h"

/*
 * Fills `begins` and `ends` of `chosen`, which are empty, with those of the planner's match, and
 * each resolver's choices in place of it. Refuses the region if they are not certain.
 */
void ifunc_choices_expand(struct planner *planner, struct region_match *chosen);

/* The name of an IFUNC of the planner's file that may choose this function, or NULL. */
const char *ifunc_choices_find_owner(struct planner *planner, uint64_t function);

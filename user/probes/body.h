/*
 * Chooses the sites for one body of a function: its entry, and the cheapest way to see it return.
 */
#pragma once

#include "probes/planner.h"

void body_plan(struct planner *planner, const struct flow *flow, const struct code_point *point);

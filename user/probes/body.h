/* One body of a function: where its calls are seen to start, and the cheapest way to see them end.
 */
#pragma once

#include "probes/planner.h"

void body_plan(struct planner *planner, const struct flow *flow, const struct code_point *point);

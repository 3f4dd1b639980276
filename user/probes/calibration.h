/* A second probe just after an entry. The time between the two is what a trap costs. */
#pragma once

#include "probes/planner.h"

/* Adds one for the entry at `address`, if an emulated instruction follows that soon enough. */
void calibration_add(struct planner *planner, const struct flow *flow, uint64_t address);

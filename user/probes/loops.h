/* Finds loops and other paths in a function. If the search gives up, the answer is true. */
#pragma once

#include "probes/flow.h"

/*
 * Whether the step is in a loop. With `sides` (see range_steps.h), only a loop that lies wholly on
 * the same side as the step counts.
 */
bool loop_contains(const struct flow *flow, uint32_t step, const uint8_t *sides);

/* Whether a loop starts at the step, so that it can run many times for each way in. */
bool loop_starts_at(const struct flow *flow, uint32_t step);

/* Whether a path between the two steps passes no call. */
bool path_without_call(const struct flow *flow, uint32_t from, uint32_t to);

/* Loops and other paths through a function. Where one cannot be ruled out, it is there. */
#pragma once

#include "probes/flow.h"

/* Whether the step is in a loop. With `sides`, only a loop that stays on its side counts. */
bool loop_contains(const struct flow *flow, uint32_t step, const uint8_t *sides);

/* Whether a loop starts at the step, so that it can run many times for each way in. */
bool loop_starts_at(const struct flow *flow, uint32_t step);

/* Whether a path between the two steps passes no call. */
bool path_without_call(const struct flow *flow, uint32_t from, uint32_t to);

/* Which steps can run many times in one call. Where that cannot be told, they can. */
#pragma once

#include "probes/flow.h"

/* Whether the step is in a loop. With `sides`, only a loop that stays on its side counts. */
bool loop_holds(const struct flow *flow, uint32_t step, const uint8_t *sides);

/* Whether a loop starts at the step, so that it can run many times for each way in. */
bool loop_starts_at(const struct flow *flow, uint32_t step);

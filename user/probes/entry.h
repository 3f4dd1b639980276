/* Where to probe the start of a call. */
#pragma once

#include "probes/planner.h"

/* What a slide must leave as it was. */
struct slide_limits {
	uint32_t registers;
	bool keeps_return_address; /* unsigned, and under an unmoved stack pointer */
	bool may_share_return; /* a single-stepped `ret` is as good as any, if it is probed too */
};

/*
 * The first emulated instruction from `step` on that runs exactly as often, with only plain ones
 * before it. Failing that the first that takes a probe at all, or NO_STEP.
 */
uint32_t entry_slide(const struct flow *flow, uint32_t step, struct slide_limits limits);

/* The spot that each call passes once. If there is none, refuses the region and returns false. */
bool entry_find(struct planner *planner, const struct flow *flow, struct slide_limits limits,
		struct spot *spot);

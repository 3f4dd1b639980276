/*
 * Sliding moves a probe forward to an instruction that the kernel emulates, to save a single step.
 */
#pragma once

#include "probes/flow.h"

struct slide_limits {
	uint32_t registers;	   /* that must stay as they are */
	bool keeps_return_address; /* it is not yet signed (arm64), and the stack pointer has not
				      moved */
	bool may_share_return;	   /* a `ret` will do, since the exit probes it anyway */
	bool follows_call;	   /* it starts at a return address */
};

/*
 * The first emulated instruction from `first` on that runs exactly as often, with none before it
 * that could fault. Failing that the first that takes a probe at all, or NO_STEP.
 */
uint32_t slide_forward(const struct flow *flow, uint32_t first, struct slide_limits limits);

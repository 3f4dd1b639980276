/* Moves a probe forward, to an instruction that the kernel emulates. */
#pragma once

#include "probes/flow.h"

struct slide_limits {
	uint32_t registers;	   /* that must stay as they are */
	bool keeps_return_address; /* unsigned, and under an unmoved stack pointer */
	bool may_share_return; /* a single-stepped `ret` is as good as any, if it is probed too */
	bool follows_call;     /* it starts at a return address */
};

/*
 * The first emulated instruction from `first` on that runs exactly as often, with none before it
 * that could fault. Failing that the first that takes a probe at all, or NO_STEP.
 */
uint32_t slide_forward(const struct flow *flow, uint32_t first, struct slide_limits limits);

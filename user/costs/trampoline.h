/* What a uretprobe's trampoline, which runs in user mode, adds to each counter. */
#pragma once

#include "costs/samples.h"
#include "events/events.h"

/* The slots of a number of calls, and the `self` of the region that made them. */
struct call_sums {
	uint64_t inside[SLOT_LIMIT], caller[SLOT_LIMIT];
};

/* From as many calls with a uretprobe as without. Fills the trampoline's part of `rates`. */
void trampoline_derive(const struct slot_layout *layout, const struct call_sums *hooked,
		       const struct call_sums *plain, struct probe_rates *rates);

/*
 * Both functions are probed and do as much work, `hooked` under a uretprobe. `plain` takes
 * `inside`. There must be no rows. Does nothing unless the layout counts trampolines.
 */
int trampoline_calibrate(struct kernel *kernel, sample_function *hooked, sample_function *plain,
			 struct probe_rates *rates);

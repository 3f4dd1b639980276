/* What it costs a page fault on this host to be passed to the hooks that take its stack. */
#pragma once

#include <stddef.h>

enum {
	FAULT_TRIALS = 5
};

/* A trial times the tool's own faults before and after the hooks go in. A zeroed one has none. */
struct fault_price {
	double ns; /* the median of the trials */
	double added_ns[FAULT_TRIALS], bare_ns;
	size_t count;
};

/* Each takes under a millisecond, and no time once there have been enough trials. */
void fault_price_begin_trial(struct fault_price *price);
void fault_price_end_trial(struct fault_price *price);

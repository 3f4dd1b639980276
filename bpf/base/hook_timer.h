/* Times a hook from inside. */
#pragma once

#include "bpf/shared.h"

#include <bpf/bpf_helpers.h>

enum {
	TIMED_ONE_IN = 31,   /* a prime, so as not to keep step with the target */
	HOOK_NS_MOST = 50000 /* beyond this, an interrupt or the hypervisor has come in between */
};

struct hook_timer {
	struct hook_totals *totals; /* NULL if this hit is not timed */
	__u64 began_ns, weight;
};

/* Counts a hit, and times one in `weight`. */
static __always_inline struct hook_timer start_timer(struct hook_totals *totals, __u32 weight)
{
	if ((__u32)++totals->hits % weight)
		return (struct hook_timer){0};
	return (struct hook_timer){totals, bpf_ktime_get_ns(), weight};
}

static __always_inline void stop_hook_timer(const struct hook_timer *timer)
{
	__u64 ended_ns, ns;

	if (!timer->totals)
		return;
	ended_ns = bpf_ktime_get_ns();
	ns = ended_ns - timer->began_ns;
	/* Most hits do not read the clock, so one more reading tells what to leave out. */
	if (timer->weight > 1)
		ns -= bpf_ktime_get_ns() - ended_ns;
	if ((__s64)ns > 0)
		timer->totals->ns += (ns < HOOK_NS_MOST ? ns : HOOK_NS_MOST) * timer->weight;
}

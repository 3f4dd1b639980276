/*
 * What a hit costs in a counting window. The rate of calls is what is left of the window once the
 * hits are taken out, and a trap's cost can change by half from one moment to the next. So it is
 * measured there and then: nothing but a trap lies between an entry and its calibration probe. The
 * next trap has the program's code before it, and is as much slower as its preamble is.
 */
#pragma once

#include "bpf/calls/hit_costs.h"

enum {
	TRAP_FRESH_NS = 5000000,
	TRAP_WEIGHT_BITS = 2,
	/* In calibrated hits. Any more is an interrupt, a page fault or another thread. */
	TRAP_HITS_MOST = 3,
	HANDLER_HITS_MOST = 8,
};

static __always_inline struct trap_cost *cost_of_trap(struct trap_timing *traps, __u32 flags)
{
	return flags & SITE_STEPPED ? &traps->costs[1] : &traps->costs[0];
}

static __always_inline bool is_known(const struct trap_cost *cost, __u64 now_ns)
{
	return now_ns - cost->measured_ns < TRAP_FRESH_NS;
}

static __always_inline void measure_trap(struct trap_timing *traps, const struct probe_site *site,
					 __u64 began_ns)
{
	struct trap_cost *cost = cost_of_trap(traps, traps->entry_flags);
	__u64 trap_ns = began_ns - traps->entry_ended_ns;

	if (traps->entry_region != site->region ||
	    trap_ns > TRAP_HITS_MOST * (__u64)traps->entry_cost_ns)
		return;
	if (is_known(cost, began_ns))
		trap_ns = moved_average(cost->ns, trap_ns, TRAP_WEIGHT_BITS);
	*cost = (struct trap_cost){trap_ns, began_ns};
}

/*
 * Call it last in each hit of a counting window, whose program began at `began_ns`. Gives its cost,
 * or 0 if no such trap has been measured.
 */
GLOBAL_OF(__u64)
measure_hit(struct thread *thread, const struct probe_site *site, __u64 began_ns, bool shares_trap)
{
	__u64 ended_ns = bpf_ktime_get_ns(), handler_ns, cost_ns;
	const struct trap_cost *cost;
	struct trap_timing *traps;

	REQUIRE(thread);
	REQUIRE(site);
	traps = &thread->traps;
	if (site->action.role == SITE_CALIBRATION && !shares_trap)
		measure_trap(traps, site, began_ns);
	traps->entry_ended_ns = site->action.role == SITE_ENTRY ? ended_ns : 0;
	traps->entry_region = site->region;
	traps->entry_cost_ns = site->cost_ns;
	traps->entry_flags = site->action.flags;
	cost = cost_of_trap(traps, site->action.flags);
	if (shares_trap || (site->action.flags & SITE_FAST) || !is_known(cost, began_ns))
		return 0;
	handler_ns =
		at_most(ended_ns - began_ns, HANDLER_HITS_MOST * (__u64)control.emulated_hit_ns);
	cost_ns = cost->ns;
	if (site->action.role == SITE_CALIBRATION)
		cost_ns = cost_ns * slowdown_of(&thread->timing) /
			  slowdown_after(&thread->timing, class_of(TRAP_EMULATED, true));
	cost_ns += handler_ns;
	ADD(traps->charged_ns, cost_ns);
	return cost_ns;
}

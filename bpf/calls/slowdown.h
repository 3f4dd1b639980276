/*
 * How much more a hit costs here and now than it did in calibration's tight loop. The CPU may be
 * slower, and in a real program the trap and the code after it find the caches and predictors cold.
 * Neither can be timed. But every hit begins with the same few lookups, its preamble, and those
 * slow down with them.
 */
#pragma once

#include "bpf/base/state.h"

enum {
	PAUSE_NS = 30000, /* after this long with no hit, hit_costs.h takes over */
	FRACTION_BITS = 10,
	ONE = 1 << FRACTION_BITS, /* in a ratio */
	SLOWDOWN_WEIGHT_BITS = 3,
	SLOWDOWN_MOST = ONE * 5 / 2, /* any more is an interrupt, or a wait for memory */
	/* A trap and the code after it lose this much more than the preamble shows. */
	UNSHOWN_PERCENT = 40,
	UNSHOWN_LEAST = ONE / 16,
};

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	return value - positive(value - limit);
}

static __always_inline __u64 moved_average(__u64 average, __u64 sample, int weight_bits)
{
	return average + ((__s64)(sample - average) >> weight_bits);
}

/* A region's code follows a start, and its caller's follows any other hit. */
static __always_inline __u64 class_of(enum trap_kind kind, bool starts_call)
{
	return 2 * kind + starts_call;
}

/* Of the preambles that follow hits of this class. */
static __always_inline __u64 slowdown_after(const struct hit_timing *timing, __u64 class)
{
	return BELOW(class, 2 * TRAP_KIND_COUNT) ? timing->slowdowns[class] ?: ONE : ONE;
}

static __always_inline __u64 slowdown_of(const struct hit_timing *timing)
{
	return slowdown_after(timing, timing->last_class);
}

/* Call it for each trap. Its preamble tells of the stretch since the thread's last one. */
GLOBAL follow_preamble(struct hit_timing *timing, const struct probe_site *site, __u64 began_ns,
		       __u64 ended_ns)
{
	__u64 class, usual_ns;

	REQUIRE(timing);
	REQUIRE(site);
	class = timing->last_class;
	timing->last_class =
		class_of(trap_kind_of(&site->action), role_starts_call(site->action.role));
	if (!BELOW(class, 2 * TRAP_KIND_COUNT))
		return 0;
	usual_ns = control.usual_hits.preamble_ns[class / 2];
	if (!usual_ns)
		control.timed_hits.preambles_ns += ended_ns - began_ns;
	else if (began_ns - timing->last_hit_ns <= PAUSE_NS)
		timing->slowdowns[class] = moved_average(
			timing->slowdowns[class] ?: ONE,
			at_most((ended_ns - began_ns) * ONE / usual_ns, SLOWDOWN_MOST),
			SLOWDOWN_WEIGHT_BITS);
	return 0;
}

/* For the thread's latest hit, with what the code after it will lose. */
GLOBAL_OF(__u64) cost_in_place(const struct hit_timing *timing, __u64 calibrated_ns)
{
	__u64 slowdown, trap_ns = at_most(calibrated_ns, control.emulated_hit_ns);

	REQUIRE(timing);
	slowdown = slowdown_of(timing);
	return positive(calibrated_ns * slowdown + trap_ns * UNSHOWN_LEAST +
			trap_ns * slowdown * UNSHOWN_PERCENT / 100 -
			trap_ns * ONE * UNSHOWN_PERCENT / 100) >>
	       FRACTION_BITS;
}

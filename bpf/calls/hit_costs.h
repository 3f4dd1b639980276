/* What the hits after a pause cost, when even the probes' own code and data may have left the
 * caches. */
#pragma once

#include "bpf/calls/slowdown.h"

enum {
	HITS_AFTER_PAUSE = 4, /* are timed, since each takes another path */
	/* A cold handler that takes eight times as long shows that a trap takes twice as long. */
	HANDLER_SENSITIVITY = 7,
	/* Any more is an interrupt or an allocation, which says nothing of the trap. */
	COLDNESS_MOST = 2 * ONE,
	EXCESS_HITS_MOST = 32,
};

struct hit_timer {
	__u64 began_ns; /* 0 if the hit is not timed */
	__u64 preemptions;
	__u64 follows_pause; /* Linux 6.1 refuses an argument with padding */
};

/* `reading_ns` is when the hit's reading was taken. */
static __always_inline struct hit_timer start_hit_timer(struct hit_timing *timing,
							struct task_struct *task, __u64 reading_ns)
{
	bool follows_pause = reading_ns - timing->last_hit_ns > PAUSE_NS;

	timing->last_hit_ns = reading_ns;
	if (follows_pause)
		timing->cold_hits = HITS_AFTER_PAUSE;
	else if (timing->cold_hits)
		timing->cold_hits--;
	if (!control.times_all_hits && (!timing->cold_hits || !control.emulated_hit_ns))
		return (struct hit_timer){0};
	return (struct hit_timer){reading_ns, task->nivcsw, follows_pause};
}

/*
 * What a timed hit has cost, from its reading on, beyond its cost in place.
 * `nested_ns` is a part of that cost which `usual_hits` lack.
 */
GLOBAL_OF(__u64)
stop_hit_timer(const struct hit_timer *timer, struct hit_timing *timing,
	       const struct probe_site *site, __u64 nested_ns)
{
	__u64 ended_ns = bpf_ktime_get_ns(), kind, usual_ns, excess_ns, coldness, traps_ns;

	REQUIRE(timer);
	REQUIRE(timing);
	REQUIRE(site);
	kind = handler_kind_of(&site->action);
	if (!BELOW(kind, HANDLER_KIND_COUNT))
		return 0;
	if (control.times_all_hits) {
		control.timed_hits.handler_ns[kind] = ended_ns - timer->began_ns;
		return 0;
	}
	usual_ns = (control.usual_hits.handler_ns[kind] + nested_ns) * slowdown_of(timing) >>
		   FRACTION_BITS;
	excess_ns = positive(ended_ns - timer->began_ns - usual_ns);
	coldness = at_most(excess_ns * ONE / (HANDLER_SENSITIVITY * usual_ns + 1), COLDNESS_MOST);
	if (bpf_get_current_task_btf()->nivcsw != timer->preemptions)
		return 0;
	excess_ns = at_most(excess_ns, EXCESS_HITS_MOST * (__u64)control.emulated_hit_ns);
	/* Only the first trap after a pause is cold. */
	if (!timer->follows_pause)
		return excess_ns;
	timing->coldness[kind] = coldness;
	/* A hooked call comes back through a trampoline and kernel code that are as cold. */
	traps_ns = site->cost_ns + (kind == HANDLER_HOOKED_ENTRY ? control.emulated_hit_ns : 0);
	return excess_ns + (coldness * traps_ns >> FRACTION_BITS);
}

/* What the trap lost before the reading of a hit that follows a pause: as much as the last such. */
static __always_inline __u64 cold_arrival_ns(const struct hit_timing *timing,
					     const struct probe_site *site)
{
	__u64 kind = handler_kind_of(&site->action);

	return BELOW(kind, HANDLER_KIND_COUNT)
		       ? (__u64)timing->coldness[kind] * control.emulated_hit_ns >> FRACTION_BITS
		       : 0;
}

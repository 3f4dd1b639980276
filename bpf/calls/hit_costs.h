/*
 * What a hit costs where it happens. Calibration gives each site's cost in a tight loop, at the
 * speed that the CPU had then. Some hits are timed, which shows the speed now and how cold it is.
 */
#pragma once

#include "bpf/base/state.h"

enum {
	PAUSE_NS = 30000,     /* after this long with no hit, the caches may be cold */
	HITS_AFTER_PAUSE = 4, /* are timed, since each takes another path */
	REFERENCE_PERIOD_NS = 500000,
	REFERENCE_READS = 6,
	FRACTION_BITS = 10,
	ONE = 1 << FRACTION_BITS, /* in a ratio */
	SLOWDOWN_WEIGHT_BITS = 3,
	/* A cold handler that takes eight times as long shows that a trap takes twice as long. */
	HANDLER_SENSITIVITY = 7,
	/* Any more is an interrupt or an allocation, which says nothing of the trap. */
	COLDNESS_MOST = 2 * ONE,
	EXCESS_HITS_MOST = 32,
};

struct hit_timer {
	__u64 began_ns; /* 0 if the hit is not timed */
	__u64 preemptions;
	__u32 follows_pause, takes_reference; /* Linux 6.1 refuses an argument with padding */
};

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	return value - positive(value - limit);
}

static __always_inline __u64 at_present_speed(const struct hit_timing *timing, __u64 calibrated_ns)
{
	return calibrated_ns * (ONE + timing->slowdown) >> FRACTION_BITS;
}

/* A fixed piece of work. The first pass brings it into the caches, so the second shows speed. */
static __always_inline __u64 time_reference(void)
{
	__u64 began_ns = 0, word;

#pragma nounroll
	for (int pass = 0; pass < 2; pass++) {
		began_ns = bpf_ktime_get_ns();
#pragma unroll
		for (int i = 0; i < REFERENCE_READS; i++)
			bpf_probe_read_kernel(&word, sizeof(word), blank);
	}
	return bpf_ktime_get_ns() - began_ns;
}

/* Returns the ns that this has taken since `from_ns`. */
GLOBAL_OF(__u64) follow_speed(struct hit_timing *timing, __u64 from_ns)
{
	__u64 reference_ns = time_reference(), usual_ns = control.usual_hits.reference_ns;

	REQUIRE(timing);
	timing->last_reference_ns = from_ns;
	if (control.times_all_hits) {
		control.timed_hits.reference_ns = reference_ns;
	} else if (usual_ns) {
		/* The limit keeps an interrupt from counting for much. */
		__s64 change =
			at_most(reference_ns * ONE / usual_ns, ONE + timing->slowdown + ONE / 4) -
			ONE - timing->slowdown;

		timing->slowdown += change >> SLOWDOWN_WEIGHT_BITS;
	}
	return bpf_ktime_get_ns() - from_ns;
}

/* `reading_ns` is when the hit's reading was taken. */
static __always_inline struct hit_timer start_hit_timer(struct hit_timing *timing,
							struct task_struct *task, __u64 reading_ns)
{
	bool follows_pause = reading_ns - timing->last_hit_ns > PAUSE_NS;
	bool takes_reference = reading_ns - timing->last_reference_ns > REFERENCE_PERIOD_NS;

	timing->last_hit_ns = reading_ns;
	if (follows_pause)
		timing->cold_hits = HITS_AFTER_PAUSE;
	else if (timing->cold_hits)
		timing->cold_hits--;
	if (!control.times_all_hits &&
	    (!(timing->cold_hits || takes_reference) || !control.emulated_hit_ns))
		return (struct hit_timer){0};
	return (struct hit_timer){reading_ns, task->nivcsw, follows_pause, takes_reference};
}

/*
 * What a timed hit has cost, from its reading on, beyond its calibrated cost at the present speed.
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
		if (!control.timed_hits.reference_ns)
			follow_speed(timing, ended_ns);
		return 0;
	}
	usual_ns = at_present_speed(timing, control.usual_hits.handler_ns[kind] + nested_ns);
	excess_ns = positive(ended_ns - timer->began_ns - usual_ns);
	coldness = at_most(excess_ns * ONE / (HANDLER_SENSITIVITY * usual_ns + 1), COLDNESS_MOST);
	if (timer->takes_reference)
		excess_ns += follow_speed(timing, ended_ns);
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

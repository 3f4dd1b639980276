/* The hooks time themselves while they work for a target. */
#pragma once

#include "bpf/totals/spending.h"

enum {
	TIMED_ONE_IN = 31,   /* a prime, so as not to keep step with the target */
	HOOK_NS_MOST = 50000 /* beyond this, an interrupt or the hypervisor has come in between */
};

struct hook_timer {
	struct hook_totals *totals; /* NULL if this hit is not timed */
	__u64 began_ns, weight;
};

static __always_inline struct hook_timer start_hook_timer(enum hook_group group)
{
	struct cpu_totals *cpu = cpu_totals_here();
	__u32 weight = group < HOOKS_THREAD ? TIMED_ONE_IN : 1;

	if (!cpu || (__u32)++cpu->hooks[group].hits % weight)
		return (struct hook_timer){0};
	return (struct hook_timer){&cpu->hooks[group], bpf_ktime_get_ns(), weight};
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

/* Counts a hit of the group's hooks, and times the rest of the block. */
#define TIME_HOOK(group)                                                                           \
	const struct hook_timer timer __attribute__((cleanup(stop_hook_timer), unused)) =          \
		start_hook_timer(group)

/* What every hook does before it can start its timer. User space times this one from outside. */
SEC("raw_tp/task_rename")
int empty_hook(void *context __attribute__((unused)))
{
	thread_of(bpf_get_current_task_btf());
	return 0;
}

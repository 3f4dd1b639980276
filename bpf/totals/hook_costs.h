/* The hooks time themselves while they work for a target. */
#pragma once

#include "bpf/base/hook_timer.h"
#include "bpf/totals/spending.h"

static __always_inline struct hook_timer start_hook_timer(enum hook_group group)
{
	struct cpu_totals *cpu = cpu_totals_here();

	if (!cpu)
		return (struct hook_timer){0};
	return start_timer(&cpu->hooks[group], group < HOOKS_THREAD ? TIMED_ONE_IN : 1);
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

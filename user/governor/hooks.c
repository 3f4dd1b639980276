/* Drops the hooks that cost too much during a storm of switches, faults or threads. */
#include "governor/internal.h"

#include "base/cleanup.h"
#include "kernel/counts.h"

uint64_t hooks_read_usage(struct governor *governor)
{
	const volatile struct control *control = kernel_control(governor->options.kernel);
	struct cpu_totals totals = counts_of_cpus(governor->options.kernel);
	struct hook_usage *usage = governor->hooks;
	double cost_ns = 0;

	for (enum hook_group group = 0; group < HOOK_GROUP_COUNT; group++) {
		usage[group].hits = (double)totals.hooks[group].hits;
		usage[group].cost_ns = (double)totals.hooks[group].ns +
				       usage[group].hits * governor->options.hook_dispatch_ns;
		cost_ns += usage[group].cost_ns;
	}
	usage[HOOKS_SWITCH].events = (double)governor->totals.switches;
	usage[HOOKS_FAULT].events = (double)governor->totals.faults;
	usage[HOOKS_THREAD].events = (double)control->drops[DROP_SKIPPED_THREAD];
	return (uint64_t)cost_ns;
}

static void apply_flags(const struct governor *governor)
{
	unsigned dropped = governor->shedding.dropped, counters = 0;

	for (enum hook_group group = HOOKS_NONE + 1; group < HOOK_GROUP_COUNT; group++)
		if (dropped >> group & 1)
			counters |=
				event_set_needing_hooks(governor->options.events, group).counters;
	kernel_disable_counters(governor->options.kernel, counters);
	control_skip_threads(governor->options.kernel, dropped >> HOOKS_THREAD & 1);
}

static void drop(struct governor *governor, enum hook_group group)
{
	if (!group)
		return;
	governor->interval_drops |= 1U << group;
	kernel_drop_hooks(governor->options.kernel, group);
	apply_flags(governor);
}

static void set_dropped(struct governor *governor, enum hook_group group, bool is_dropped)
{
	governor->shedding.dropped &= ~(1U << group);
	governor->shedding.dropped |= (unsigned)is_dropped << group;
}

/* Until the threads that were skipped are adopted, their hits look like an untraced process's. */
static int restore_threads(const struct governor *governor)
{
	int status = kernel_iterate(governor->options.kernel, ITERATE_ADOPT, 0);

	apply_flags(governor);
	return status ?: kernel_iterate(governor->options.kernel, ITERATE_ADOPT, 0);
}

static int restore(struct governor *governor, enum hook_group group)
{
	struct kernel *kernel = governor->options.kernel;
	int status;

	if (group == HOOKS_THREAD)
		return restore_threads(governor);
	/* As for lack of descriptors. The next review tries again. */
	if (kernel_restore_hooks(kernel, group)) {
		kernel_drop_hooks(kernel, group);
		set_dropped(governor, group, true);
		return 0;
	}
	apply_flags(governor);
	control_note_hooks_returned(kernel);
	/* The stretch that ends here began without the group. */
	set_dropped(governor, group, true);
	status = work_end_stretch(governor);
	set_dropped(governor, group, false);
	return status;
}

int hooks_review(struct governor *governor)
{
	double rate = governor->budget.share * governor->reading.cpus;
	enum hook_group group;

	drop(governor, shedding_drop_spare(&governor->shedding, governor->reading.now_ns,
					   governor->hooks, rate));
	if (TAKE_OR(governor->budget.hooks_too_expensive, false)) {
		drop(governor, shedding_drop(&governor->shedding, governor->hooks));
		return 0;
	}
	if (!budget_affords_hooks(&governor->budget))
		return 0;
	if (governor->shedding.dropped)
		hooks_read_usage(governor);
	shedding_mark_calm(&governor->shedding, governor->hooks);
	group = shedding_restore(&governor->shedding, governor->measured_ns, governor->hooks, rate);
	return group ? restore(governor, group) : 0;
}

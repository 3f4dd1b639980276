/* What the probes cost, and the budget's other counts. Each CPU writes to words of its own. */
#pragma once

#include "bpf/base/state.h"

enum {
	SPENT_BATCH_BITS = 15 /* a CPU adds to the shared total in steps of 33 us */
};

static __always_inline struct cpu_totals *cpu_totals_here(void)
{
	return bpf_map_lookup_elem(&cpu_totals, &(__u32){0});
}

/* NULL without a budget. Adds must be atomic, since a uprobe's program can be preempted. */
static __always_inline struct region_counts *counts_of(__u32 region)
{
	__u32 index;

	if (!settings.budgeted)
		return NULL;
	index = region_counts_index(settings.per_cpu_regions, settings.cpu_count,
				    region_index_of(region), bpf_get_smp_processor_id());
	return bpf_map_lookup_elem(&region_counts, &index);
}

/* Whether every region is exact in this process, whatever its gate says. */
static __always_inline bool is_spared(__u32 pid)
{
	return settings.budgeted && control.has_spared && bpf_map_lookup_elem(&spared, &pid);
}

static __always_inline __u64 first_hit_ns(const struct thread *thread)
{
	return thread->tid == thread->pid ? control.new_process_ns : control.new_thread_ns;
}

GLOBAL spend_batch(__u64 cost_ns)
{
	__u64 before_ns = __sync_fetch_and_add(&control.spent_ns, cost_ns);

	if (control.alarm_ns - before_ns - 1 < cost_ns)
		bpf_ringbuf_output(&alarms, &before_ns, sizeof(before_ns), BPF_RB_FORCE_WAKEUP);
	return 0;
}

static __always_inline void spend(__u32 region, __u64 cost_ns)
{
	struct region_counts *counts = counts_of(region);
	struct cpu_totals *cpu = counts ? cpu_totals_here() : NULL;
	__u64 before_ns, batches;

	if (!cpu)
		return;
	ADD(counts->spent_ns, cost_ns);
	/* Not atomic: an update that is lost to preemption only delays the alarm by one hit. */
	before_ns = cpu->spent_ns;
	cpu->spent_ns = before_ns + cost_ns;
	batches = ((before_ns + cost_ns) >> SPENT_BATCH_BITS) - (before_ns >> SPENT_BATCH_BITS);
	if (batches)
		spend_batch(batches << SPENT_BATCH_BITS);
}

/*
 * The calls that a thread counts in a window, and the CPU time that they are scaled by. A flush
 * both reads that time and moves the thread in or out of the window, so the two match.
 */
#pragma once

#include "bpf/totals/spending.h"

static __always_inline void send_work(const struct thread *thread, struct work_record *record)
{
	record->aggregate = thread->aggregate;
	record->pid = thread->pid;
	record->tid = thread->tid;
	record->window = thread->window;
	if (bpf_ringbuf_output(&work_ring, record, sizeof(*record), BPF_RB_NO_WAKEUP))
		count_drop(DROP_WORK);
}

static __always_inline bool counts_calls(const struct gate *gate, const struct thread *thread)
{
	return settings.budgeted && gate->counts && thread->window && !control.paused;
}

static __always_inline void count_in_region(__u32 region)
{
	struct region_counts *counts = counts_of(region);

	if (counts)
		ADD(counts->counted, 1);
}

/* A call that finds its counter taken is sent by itself. */
GLOBAL count_entry(struct thread *thread, __u32 region, __u32 key)
{
	__u64 index = (region * 5 + key) % ENTRY_COUNTERS;
	struct entry_counter *counter;

	REQUIRE(thread);
	if (!BELOW(index, ENTRY_COUNTERS))
		return 0;
	count_in_region(region);
	counter = &thread->entries[index];
	if (!counter->calls) {
		counter->region = region;
		counter->key = key;
	}
	if (counter->region == region && counter->key == key)
		ADD(counter->calls, 1);
	else
		send_work(thread, &(struct work_record){.region = region, .key = key, .calls = 1});
	return 0;
}

GLOBAL send_entries(struct thread *thread, __u64 index)
{
	struct work_record record = {};

	REQUIRE(thread);
	if (!BELOW(index, ENTRY_COUNTERS))
		return 0;
	record.region = thread->entries[index].region;
	record.key = thread->entries[index].key;
	record.calls = __sync_lock_test_and_set(&thread->entries[index].calls, 0);
	if (record.calls)
		send_work(thread, &record);
	return 0;
}

GLOBAL flush_work(struct thread *thread, const struct aggregate *aggregate, __u64 cpu_ns,
		  __u64 probe_ns)
{
	const __u64 *name;
	__u64 measured_ns;

	REQUIRE(thread);
	REQUIRE(aggregate);
	name = (const __u64 *)aggregate->comm;
	measured_ns = __sync_lock_test_and_set(&thread->traps.charged_ns, 0);
	if (control.records_work && cpu_ns)
		send_work(thread, &(struct work_record){.program = name[0] * 31 + name[1],
							.cpu_ns = cpu_ns,
							.probe_ns = probe_ns,
							.measured_ns = measured_ns});
	if (thread->window)
		for (__u64 index = 0; index < ENTRY_COUNTERS; index++)
			send_entries(thread, index);
	thread->window = control.window;
	return 0;
}

/* Per-CPU perf counters, made into per-thread totals. */
#pragma once

#include "bpf/base/state.h"

#define EACH_COUNTER(counter)                                                                      \
	for (__u64 counter = 0;                                                                    \
	     counter < COUNTER_LIMIT && counter < settings.layout.counter_count; counter++)

static __always_inline bool leads_group(__u64 counter)
{
	return BELOW(counter, COUNTER_LIMIT) &&
	       settings.layout.counters[counter].running != SLOT_NONE;
}

/* A counter that could not be read has `enabled` 0. */
static __always_inline void read_cpu_counter(__u64 counter, __u64 now_ns,
					     struct bpf_perf_event_value *value)
{
	__u64 index = counter * settings.cpu_count + bpf_get_smp_processor_id();

	if (settings.has_counter_times && leads_group(counter)) {
		bpf_perf_event_read_value(&counters, index, value, sizeof(*value));
		return;
	}
	/* This reads no clock. A member has its leader's times; a pinned one counts or fails. */
	value->counter = bpf_perf_event_read(&counters, index);
	value->enabled = value->running = value->counter < (__u64)-4095 ? now_ns : 0;
}

/* Brings one counter's totals up to this moment, for the running thread. */
GLOBAL counter_advance(struct counter_total *total, __u64 counter, __u64 now_ns, __u64 since_ns)
{
	struct bpf_perf_event_value now = {};

	REQUIRE(total);
	if (settings.light_markers) /* on_light_sample makes the totals */
		return 0;
	read_cpu_counter(counter, now_ns, &now);
	/* One that went back has been opened anew. */
	if (since_ns && total->base.enabled && now.enabled > total->base.enabled &&
	    now.counter >= total->base.counter) {
		__u64 enabled = now.enabled - total->base.enabled;
		__u64 running = now.running - total->base.running;

		total->value += now.counter - total->base.counter;
		total->running += running;
		total->missed += enabled > running ? enabled - running : 0;
	} else if (since_ns) {
		total->missed += now_ns - since_ns;
	}
	total->base = now;
	return 0;
}

/*
 * For hooks, which cannot be preempted. With `since_ns` 0 the thread was off the CPU, and only
 * the bases are taken.
 */
static __always_inline void counters_fold(struct thread *thread, __u64 now_ns, __u64 since_ns)
{
	EACH_COUNTER(counter)
		counter_advance(&thread->counters[counter], counter, now_ns, since_ns);
	thread->counted_ns = now_ns;
}

/* A task iteration's interrupt may arrive while the thread's own exec or exit is in here. */
static __always_inline void counters_fold_running(struct thread *thread)
{
	if (thread->off_since_ns || !settings.layout.counter_count || thread->folding)
		return;
	FRESH(thread->folding) = true;
	counters_fold(thread, bpf_ktime_get_ns(), FRESH(thread->counted_ns));
	FRESH(thread->folding) = false;
	thread->changes++;
}

/* Once the thread has left the CPU, that CPU's counters say nothing about it. */
static __always_inline void counters_leave(struct thread *thread)
{
	EACH_COUNTER(counter)
		thread->counters[counter].base.enabled = 0;
}

static __always_inline void put_counter(__u64 *reading, __u64 counter,
					const struct counter_total *total)
{
	__u64 value = settings.layout.counters[counter].value;
	__u64 running = settings.layout.counters[counter].running;

	if (BELOW(value, SLOT_LIMIT))
		reading[value] = total->value;
	if (BELOW(running, SLOT_LIMIT - 1)) {
		reading[running] = total->running;
		reading[running + 1] = total->missed;
	}
}

/* As of the last fold. */
static __always_inline void counters_read_folded(const struct thread *thread, __u64 *reading)
{
	EACH_COUNTER(counter)
		put_counter(reading, counter, &thread->counters[counter]);
}

/* For the running thread. It may be preempted, so this works on copies. */
static __always_inline void counters_read_live(const struct thread *thread, __u64 *reading,
					       __u64 now_ns, __u64 since_ns)
{
	EACH_COUNTER(counter) {
		struct counter_total total = thread->counters[counter];

		counter_advance(&total, counter, now_ns, since_ns);
		put_counter(reading, counter, &total);
	}
}

/* Run on each CPU in turn before a task iteration, which cannot read another CPU's counters. */
SEC("raw_tp")
int fold_running_thread(void *context __attribute__((unused)))
{
	struct thread *thread = thread_of(bpf_get_current_task_btf());

	if (thread)
		counters_fold_running(thread);
	return 0;
}

/* Watched threads, and the aggregates that their totals are added to. */
#pragma once

#include "bpf/totals/reading.h"
#include "bpf/totals/selection.h"
#include "bpf/totals/waits.h"
#include "bpf/totals/work.h"
#include "vmlinux/entry.h"

enum {
	PID_BITS = 22,
	LOCK_TRIES = 10000
};

static __always_inline void note_memory(struct thread *thread, struct task_struct *task)
{
	const struct mm_struct *memory = BPF_CORE_READ(task, mm);

	thread->memory = memory;
	thread->code_pages = BPF_CORE_READ(memory, exec_vm);
	thread->trampoline = trampoline_of(task);
}

static __always_inline void describe_aggregate(struct aggregate *aggregate,
					       struct task_struct *task)
{
	struct task_struct *named = settings.by_thread ? task : BPF_CORE_READ(task, group_leader);

	BPF_CORE_READ_INTO(&aggregate->comm, named, comm);
	aggregate->cgroup_id = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
}

static __always_inline __u64 aggregate_key(struct task_struct *first)
{
	return BPF_CORE_READ(first, start_boottime) << PID_BITS | BPF_CORE_READ(first, pid);
}

static __always_inline __u64 switches_of(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

static __always_inline __u64 faults_of(struct task_struct *task)
{
	return task->min_flt + task->maj_flt;
}

/* Starts to watch a thread: from its birth if `is_new`, else from now. NULL if it cannot. */
static __always_inline struct thread *adopt(struct task_struct *task, bool is_new)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	struct task_struct *first = settings.by_thread ? task : leader;
	__u32 pid = visible_id(leader), tid = visible_id(task);
	__u64 now_ns = bpf_ktime_get_ns(), key = aggregate_key(first);
	struct aggregate *aggregate;
	struct thread *thread;

	if (!pid || control.finishing)
		return NULL;
	aggregate = find_or_create(&aggregates, &key);
	if (!aggregate) {
		count_drop(DROP_AGGREGATE);
		return NULL;
	}
	thread = create_storage(&threads, task);
	if (!thread) {
		count_drop(DROP_THREAD);
		return NULL;
	}
	/* A task iteration and a hook may both get here. */
	if (__sync_val_compare_and_swap(&thread->aggregate, 0, key))
		return NULL;
	if (!aggregate->pid) {
		aggregate->tid = settings.by_thread ? tid : 0;
		aggregate->started_ns = BPF_CORE_READ(first, start_boottime);
		aggregate->watched_from_ns = now_ns;
		describe_aggregate(aggregate, task);
		aggregate->pid = pid;
	}
	ADD(aggregate->live_threads, 1);
	thread->pid = pid;
	thread->tid = tid;
	note_memory(thread, task);
	if (settings.light_markers && (thread_flags_of(task) & control.no_tsc_flag))
		control.has_adopted_no_tsc = true;
	if (control.watches_switches && !task->on_cpu) {
		thread->off_since_ns = now_ns;
		note_wait(task, thread, is_new ? 0 : task->__state, now_ns);
	}
	thread->flushed[SLOT_WALL] = thread->counted_ns = now_ns;
	if (settings.budgeted) {
		thread->window = control.window;
		thread->flushed_cpu_ns = task->se.sum_exec_runtime;
		thread->flushed_switches = switches_of(task);
		thread->flushed_faults = faults_of(task);
	}
	if (!is_new)
		read_task(task, thread, thread->flushed);
	return thread;
}

LOOP_BODY(try_lock, __u32 try __attribute__((unused)), struct thread **wanted)
{
	struct thread *thread = *wanted;

	if (!thread || __sync_val_compare_and_swap(&thread->flushing, 0, 1))
		return 0;
	*wanted = NULL;
	return 1;
}

/* A task iteration and the thread's own exit exclude each other. Neither can wait for long. */
static __always_inline bool lock_thread(struct thread *thread)
{
	LOOP(LOCK_TRIES, try_lock, &thread);
	return !thread;
}

static __always_inline void unlock_thread(struct thread *thread)
{
	__sync_lock_test_and_set(&thread->flushing, 0);
}

/* What the reading in `scratch` shows beyond the last one, which may be a moment newer. */
static __always_inline __u64 unflushed(const struct thread *thread, __u64 slot)
{
	__s64 used = thread->scratch[slot] - thread->flushed[slot];

	return used & ~(used >> 63);
}

GLOBAL flush_totals(struct thread *thread, struct aggregate *aggregate)
{
	__u64 faults = settings.layout.of_source[SOURCE_MINOR_FAULTS];
	__u64 with_stacks = -(__u64)(control.samples_stacks & 1);

	REQUIRE(thread);
	REQUIRE(aggregate);
	/* No region is charged for the trampoline, but the process must agree with getrusage. */
	if (BELOW(faults, SLOT_LIMIT))
		thread->scratch[faults] += thread->own_faults;
	EACH_SLOT(slot) {
		__u64 used = unflushed(thread, slot);

		ADD(aggregate->total[slot], used);
		ADD(aggregate->with_stacks[slot], used & with_stacks);
		thread->flushed[slot] += used;
	}
	return 0;
}

GLOBAL flush_inside(const struct thread *thread, struct call_stack *stack,
		    struct aggregate *aggregate)
{
	const __u64 *until;

	REQUIRE(thread);
	REQUIRE(stack);
	REQUIRE(aggregate);
	until = stack->top ? thread->scratch : stack->last;
	EACH_SLOT(slot) {
		__u64 inside = until[slot] - stack->outside[slot];

		ADD(aggregate->inside[slot], inside - stack->flushed_inside[slot]);
		stack->flushed_inside[slot] = inside;
	}
	return 0;
}

static __always_inline __u64 unflushed_cpu_ns(const struct thread *thread)
{
	__u64 off_cpu = settings.layout.of_source[SOURCE_OFF_CPU];
	__s64 ns;

	if (!BELOW(off_cpu, SLOT_LIMIT))
		return 0;
	ns = unflushed(thread, SLOT_WALL) - unflushed(thread, off_cpu);
	return ns & ~(ns >> 63);
}

static __always_inline void flush_count(__u64 *total, __u64 *flushed, __u64 count)
{
	ADD(*total, count - *flushed);
	*flushed = count;
}

/* Needs the lock, and a reading in `scratch`. */
static __always_inline void flush(struct task_struct *task, struct thread *thread,
				  struct call_stack *stack)
{
	struct aggregate *aggregate = bpf_map_lookup_elem(&aggregates, &thread->aggregate);

	if (!aggregate) {
		count_drop(DROP_TOTALS);
		return;
	}
	/* A dead thread has left its cgroup, and its leader may be gone. */
	if (!(task->flags & PF_EXITING))
		describe_aggregate(aggregate, task);
	if (settings.budgeted) {
		flush_work(thread, aggregate, unflushed_cpu_ns(thread),
			   unflushed(thread, SLOT_PROBE));
		flush_count(&control.work.all_cpu_ns, &thread->flushed_cpu_ns,
			    task->se.sum_exec_runtime);
		flush_count(&control.work.switches, &thread->flushed_switches, switches_of(task));
		flush_count(&control.work.faults, &thread->flushed_faults, faults_of(task));
	}
	flush_inside(thread, stack, aggregate);
	flush_totals(thread, aggregate);
}

/* After this the thread adds nothing more, so user space may drain an aggregate with none left. */
static __always_inline void leave_aggregate(struct thread *thread)
{
	struct aggregate *aggregate = bpf_map_lookup_elem(&aggregates, &thread->aggregate);

	if (!aggregate || thread->stopped)
		return;
	thread->stopped = thread->finished = true;
	aggregate->ended_ns = bpf_ktime_get_ns();
	if (__sync_fetch_and_add(&aggregate->live_threads, -1) == 1 &&
	    __sync_fetch_and_add(&control.aggregates_ended, 1) % DRAIN_BATCH == DRAIN_BATCH - 1)
		notify(RING_DRAIN, 0, 0, 0);
}

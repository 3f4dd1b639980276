/* Context switches turn the clock and the CPU's counters into per-thread totals. */
#pragma once

#include "bpf/totals/lifetime.h"

enum {
	CLOCK_SLACK_NS = 20000
};

static __always_inline void end_absence(struct thread *thread, __u64 arrival_ns)
{
	__u64 off_ns = arrival_ns - thread->off_since_ns;

	if (thread->in_ptrace_stop)
		thread->ptrace_stop_ns += off_ns;
	else
		thread->off_cpu_ns += off_ns;
	thread->off_since_ns = 0;
	if (thread->stopping_ns)
		thread->stopping_ns = arrival_ns;
}

/* A call has asked for a stop. Until that has come, the thread does nothing of its own. */
static __always_inline void leave_to_stop(struct task_struct *task, struct thread *thread,
					  unsigned state, __u64 now_ns)
{
	bool is_on_its_way = !thread->in_ptrace_stop && is_ptraced(task);

	thread->ptrace_stop_ns += now_ns - thread->stopping_ns;
	thread->own_preemptions += is_on_its_way && !state;
	thread->in_ptrace_stop |= is_on_its_way;
	if (!is_on_its_way)
		thread->stopping_ns = 0;
}

/* An arrival that both we and the scheduler have seen relates the two clocks. */
static __always_inline void learn_scheduler_clock(struct task_struct *task, __u64 arrival_ns)
{
	if (bpf_core_field_exists(task->sched_info.last_arrival) &&
	    arrival_of(task) - arrival_ns + CLOCK_SLACK_NS > 2 * CLOCK_SLACK_NS)
		control.scheduler_clock_ns = arrival_ns - task->sched_info.last_arrival;
}

/* Any task will do for the first time, so that a target's first switch can be repaired. */
static __always_inline void seed_scheduler_clock(struct task_struct *previous,
						 struct task_struct *next)
{
	struct cpu_totals *cpu = cpu_totals_here();

	if (!cpu)
		return;
	if (cpu->arrived_pid && cpu->arrived_pid == (__u64)previous->pid)
		learn_scheduler_clock(previous, cpu->arrived_ns);
	cpu->arrived_pid = next->pid;
	cpu->arrived_ns = bpf_ktime_get_ns();
}

static __always_inline void switch_out(struct task_struct *task, struct thread *thread,
				       unsigned state, __u64 now_ns)
{
	if (thread->off_since_ns) {
		if (!arrival_of(task))
			count_drop(DROP_SWITCH);
		thread->counted_ns = unseen_arrival(task, thread->off_since_ns, now_ns);
		end_absence(thread, thread->counted_ns);
	} else if (thread->arrived_ns) {
		learn_scheduler_clock(task, thread->arrived_ns);
	}
	counters_fold(thread, now_ns, thread->counted_ns);
	counters_leave(thread);
	thread->off_since_ns = now_ns;
	/* A stop for job control is the program's own, even under ptrace. */
	thread->in_ptrace_stop = (state & TASK_TRACED) && is_ptraced(task) &&
				 !BPF_CORE_READ(task, signal, group_stop_count) &&
				 !(BPF_CORE_READ(task, signal, flags) & SIGNAL_STOP_STOPPED);
	thread->own_switches += thread->in_ptrace_stop;
	if (thread->stopping_ns)
		leave_to_stop(task, thread, state, now_ns);
	note_wait(task, thread, state, now_ns);
	thread->changes++;
}

static __always_inline void switch_in(struct thread *thread, __u64 now_ns)
{
	if (thread->off_since_ns)
		end_absence(thread, now_ns);
	else if (thread->arrived_ns > control.switch_hook_ns)
		count_drop(DROP_SWITCH);
	thread->arrived_ns = now_ns;
	counters_fold(thread, now_ns, 0);
	thread->changes++;
}

SEC("tp_btf/sched_switch")
int on_switch(const __u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	unsigned state = arguments[0] ? 0 : arguments[3];
	struct thread *leaving = thread_of(previous), *arriving;
	__u64 now_ns;

	if (bpf_core_field_exists(next->sched_info.last_arrival) && !control.scheduler_clock_ns)
		seed_scheduler_clock(previous, next);
	arriving = thread_of(next);
	if (!leaving)
		REQUIRE(arriving);
	TIME_HOOK(HOOKS_SWITCH);
	now_ns = bpf_ktime_get_ns();
	if (leaving) {
		switch_out(previous, leaving, state, now_ns);
		/* Tearing down its memory and files is part of what a process costs. */
		if (state & TASK_DEAD) {
			flush_exiting(previous, leaving);
			leave_aggregate(leaving);
		}
	}
	if (arriving)
		switch_in(arriving, now_ns);
	return 0;
}

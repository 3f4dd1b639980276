/* A thread's time off the CPU, by cause. */
#pragma once

#include "bpf/totals/wait_causes.h"

static __always_inline __u64 run_delay_of(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

/* What the scheduler will add to the run delay of a thread that is now waiting for a CPU. */
static __always_inline __u64 open_run_delay(struct task_struct *task, __u64 now_ns)
{
	__u64 queued_ns;

	if (!bpf_core_field_exists(task->sched_info.last_queued) || !control.scheduler_clock_ns)
		return 0;
	queued_ns = task->sched_info.last_queued;
	return queued_ns ? positive(now_ns - control.scheduler_clock_ns - queued_ns) : 0;
}

struct wait_parts {
	__u64 blocked_ns, queued_ns;
};

/*
 * Divides the latest wait at its wake-up. The scheduler adds to the run delay only after the switch
 * hook has run, so a wait enters `waits_ns` when the next one begins.
 */
static __always_inline struct wait_parts divide_wait(const struct thread *thread, __u64 off_cpu_ns,
						     __u64 run_delay_ns)
{
	__u64 wait_ns = positive(off_cpu_ns - thread->divided_ns);
	__u64 blocked_ns = positive(wait_ns - (run_delay_ns - thread->wait.run_delay_ns));

	return (struct wait_parts){blocked_ns, wait_ns - blocked_ns};
}

static __always_inline bool counts_waits(void)
{
	bool counts = false;

#pragma unroll
	for (int cause = 0; cause < WAIT_CAUSE_COUNT; cause++)
		counts |= settings.layout.of_source[SOURCE_WAITS + cause] != SLOT_NONE;
	return counts;
}

/* `state` is the task's, or 0 if it is preempted. */
static __always_inline void note_wait(struct task_struct *task, struct thread *thread,
				      unsigned state, __u64 now_ns)
{
	__u64 run_delay_ns = run_delay_of(task), cause = thread->wait.cause;

	if (counts_waits() && BELOW(cause, WAIT_CAUSE_COUNT)) {
		struct wait_parts last = divide_wait(thread, thread->off_cpu_ns, run_delay_ns);

		thread->waits_ns[cause] += last.blocked_ns;
		thread->waits_ns[WAIT_RUNQUEUE] += last.queued_ns;
		thread->divided_ns += last.blocked_ns + last.queued_ns;
	}
	thread->wait = (struct wait){
		.began_ns = now_ns,
		.run_delay_ns = run_delay_ns,
		.migrations = task->se.nr_migrations,
		.cause = state ? cause_of_block(task, thread, state) : WAIT_RUNQUEUE,
		.is_voluntary = state,
		.is_own = thread->in_ptrace_stop,
	};
}

/* Why a thread leaves its CPU. */
#pragma once

#include "bpf/base/state.h"

/* `state` is the task's, or 0 if it is preempted. */
static __always_inline void note_wait(struct task_struct *task, struct thread *thread,
				      unsigned state, __u64 now_ns)
{
	thread->wait = (struct wait){
		.began_ns = now_ns,
		.migrations = task->se.nr_migrations,
		.cause = state ? WAIT_OTHER : WAIT_RUNQUEUE,
		.is_voluntary = state,
		.is_own = thread->in_ptrace_stop,
	};
	if (bpf_core_field_exists(task->sched_info.run_delay))
		thread->wait.run_delay_ns = task->sched_info.run_delay;
}

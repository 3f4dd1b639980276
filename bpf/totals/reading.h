/* A reading: every running total of one thread at one moment. */
#pragma once

#include "bpf/totals/counters.h"
#include "bpf/totals/waits.h"

enum {
	READING_TRIES = 3
};

#define PUT(source, value)                                                                         \
	do {                                                                                       \
		__u64 slot_ = settings.layout.of_source[source];                                   \
		if (BELOW(slot_, SLOT_LIMIT))                                                      \
			reading[slot_] = (value);                                                  \
	} while (0)

/* The totals that the kernel keeps. They start at 0 in a new thread. */
static __always_inline void read_task(struct task_struct *task, const struct thread *thread,
				      __u64 *reading)
{
	PUT(SOURCE_MINOR_FAULTS, task->min_flt - thread->own_faults);
	PUT(SOURCE_MAJOR_FAULTS, task->maj_flt);
	PUT(SOURCE_VOLUNTARY, task->nvcsw - thread->own_switches);
	PUT(SOURCE_INVOLUNTARY, task->nivcsw - thread->own_preemptions);
	PUT(SOURCE_MIGRATIONS, task->se.nr_migrations);
	if (bpf_core_field_exists(task->ioac.read_bytes)) {
		PUT(SOURCE_READ_BYTES, task->ioac.read_bytes);
		PUT(SOURCE_WRITE_BYTES, task->ioac.write_bytes);
	}
}

/* Never 0, and grows whenever a total moves that is no clock or counter. */
static __always_inline __u64 activity_of(struct task_struct *task, const struct thread *thread)
{
	__u64 sum = 1 + task->nvcsw + task->nivcsw + task->min_flt + task->maj_flt +
		    thread->user_traps + thread->kernel_traps;

	if (bpf_core_field_exists(task->ioac.read_bytes))
		sum += task->ioac.read_bytes + task->ioac.write_bytes;
	return sum;
}

/* When the thread last got a CPU, by the scheduler's own record; 0 if that is not known. */
static __always_inline __u64 arrival_of(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->sched_info.last_arrival) || !control.scheduler_clock_ns)
		return 0;
	return task->sched_info.last_arrival + control.scheduler_clock_ns;
}

/*
 * For a thread that is on a CPU although no hook saw it get there: when it did. Some kernels
 * leave the switches from certain tasks out of the tracepoint.
 */
static __always_inline __u64 unseen_arrival(struct task_struct *task, __u64 off_since_ns,
					    __u64 now_ns)
{
	__u64 arrival_ns = arrival_of(task);

	if (arrival_ns < off_since_ns)
		return off_since_ns;
	return arrival_ns < now_ns ? arrival_ns : now_ns;
}

static __always_inline void read_waits(const struct thread *thread, __u64 *reading,
				       struct wait_parts last)
{
	__u64 last_cause = thread->wait.cause;

#pragma unroll
	for (__u64 cause = 0; cause < WAIT_CAUSE_COUNT; cause++) {
		/* All ones if they are equal. A branch for each cause would slow the verifier. */
		__s64 is_last = (last_cause ^ cause) - 1;

		asm volatile("%0 s>>= 63" : "+r"(is_last));
		PUT(SOURCE_WAITS + cause, thread->waits_ns[cause] + (last.blocked_ns & is_last) +
						  (cause == WAIT_RUNQUEUE ? last.queued_ns : 0));
	}
}

/* `running` says that this code runs in the thread itself. */
static __always_inline void read_once(struct task_struct *task, const struct thread *thread,
				      __u64 *reading, bool running)
{
	__u64 off_since_ns = FRESH(thread->off_since_ns), now_ns = bpf_ktime_get_ns();
	__u64 off_ns = 0, ptrace_stop_ns = 0, off_cpu_ns;

	if (off_since_ns) {
		off_ns = (running || task->on_cpu ? unseen_arrival(task, off_since_ns, now_ns)
						  : now_ns) -
			 off_since_ns;
		ptrace_stop_ns = thread->in_ptrace_stop ? off_ns : 0;
	}

	reading[SLOT_WALL] = now_ns - thread->ptrace_stop_ns - ptrace_stop_ns;
	reading[SLOT_PROBE] = thread->probe_ns;
	off_cpu_ns = thread->off_cpu_ns + off_ns - ptrace_stop_ns;
	PUT(SOURCE_OFF_CPU, off_cpu_ns);
	if (counts_waits()) {
		__u64 run_delay_ns =
			run_delay_of(task) + (running ? 0 : open_run_delay(task, now_ns));

		read_waits(thread, reading, divide_wait(thread, off_cpu_ns, run_delay_ns));
	}
	PUT(SOURCE_CALIBRATED_PROBE, thread->calibrated_probe_ns);
	PUT(SOURCE_TRAMPOLINE_ENTRIES, thread->trampoline_entries);
	PUT(SOURCE_TRAMPOLINE_EXITS, thread->trampoline_exits);
	PUT(SOURCE_USER_TRAPS, thread->user_traps);
	PUT(SOURCE_KERNEL_TRAPS, thread->kernel_traps);
	PUT(SOURCE_FAULT_TIME, thread->fault_ns);
	read_task(task, thread, reading);
	if (running)
		counters_read_live(thread, reading, now_ns,
				   off_since_ns ? off_since_ns + off_ns : thread->counted_ns);
	else
		counters_read_folded(thread, reading);
}

/* A switch in the middle of a reading would mix two moments, so that reading is taken again. */
static __always_inline void read_totals(struct task_struct *task, const struct thread *thread,
					__u64 *reading, bool running)
{
#pragma nounroll
	for (int try = 0; try < READING_TRIES; try++) {
		__u32 changes = FRESH(thread->changes);

		read_once(task, thread, reading, running);
		asm volatile("" ::: "memory");
		if (changes == FRESH(thread->changes))
			return;
	}
	count_drop(DROP_READING);
}

/* Page-fault traps. They also reveal a new library, whose first use is always a fault. */
#pragma once

#include "bpf/markers/fast_nop.h"
#include "bpf/process/stop_signal.h"
#include "bpf/totals/hook_costs.h"
#include "bpf/totals/threads.h"

static __always_inline void watch_code(struct task_struct *task, struct thread *thread)
{
	const struct mm_struct *memory = thread->memory;
	__u64 pages = thread->code_pages;
	bool had_trampoline = thread->trampoline;
	__u32 signal;

	if (BPF_CORE_READ(memory, exec_vm) == pages)
		return;
	note_memory(thread, task);
	/* The first probe hit maps one page of code, which is no news. */
	if (!had_trampoline && thread->trampoline && thread->code_pages == pages + 1)
		return;
	signal = is_ptraced(task) ? stop_signal_for(task) : 0;
	send_event(&(struct ring_event){.kind = RING_MAPPED,
					.pid = thread->pid,
					.tid = thread->tid,
					.detail = signal,
					.has_unloaded = !pages || thread->code_pages < pages});
	if (signal)
		bpf_send_signal_thread(signal);
}

static __always_inline int count_trap(__u64 address, bool in_user_mode)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);

	if (!thread)
		return 0;
	TIME_HOOK(HOOKS_FAULT);
	if (in_user_mode && settings.has_regions) {
		watch_code(task, thread);
		if ((thread->trampoline && address - thread->trampoline < PAGE_SIZE_LEAST) ||
		    (settings.has_markers && is_fast_trampoline(task, address))) {
			/* A pending signal makes the kernel give up a fault, which then comes
			 * again. */
			thread->own_faults += thread->own_fault_number != task->min_flt + 1;
			thread->own_fault_number = task->min_flt + 1;
			thread->fault_began_ns = 0;
			return 0;
		}
	}
	if (in_user_mode)
		thread->user_traps++;
	else if (!thread->probing) /* else a probe read memory that is not there */
		thread->kernel_traps++;
	if (settings.layout.of_source[SOURCE_FAULT_TIME] != SLOT_NONE)
		thread->fault_began_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/page_fault_user")
int on_user_fault(const __u64 *arguments)
{
	return count_trap(arguments[0], true);
}

SEC("tp_btf/page_fault_kernel")
int on_kernel_fault(const __u64 *arguments)
{
	return count_trap(arguments[0], false);
}

/* Where there are no such tracepoints: the software event, with a period of 1. */
SEC("perf_event")
int on_fault_event(struct bpf_perf_event_data *event)
{
	return count_trap(event->addr, IN_USER_MODE(&event->regs));
}

/* The minor and major software events fire when a fault has been served. */
SEC("perf_event")
int on_fault_served(void *context __attribute__((unused)))
{
	struct thread *thread = thread_of(bpf_get_current_task_btf());

	if (thread && thread->fault_began_ns) {
		TIME_HOOK(HOOKS_FAULT);
		thread->last_fault_ns = bpf_ktime_get_ns() - thread->fault_began_ns;
		thread->fault_ns += thread->last_fault_ns;
		thread->fault_began_ns = 0;
	}
	return 0;
}

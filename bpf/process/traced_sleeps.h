/* Remembers when a thread that the tool traces went to sleep, for as long as a signal ends that. */
#pragma once

#include "bpf/totals/selection.h"
#include "bpf/traced_sleep.h"
#include "vmlinux/entry.h"
#include "vmlinux/signals.h"

MAP(traced_sleeps, BPF_MAP_TYPE_LRU_HASH, __u32, struct traced_sleep, 1024, 0);

static __always_inline bool has_signal(struct task_struct *task)
{
	const struct task_struct___signals *own = (void *)task;
	const struct signal_struct___signals *group = (void *)BPF_CORE_READ(task, signal);
	__u64 pending = BPF_CORE_READ(own, pending.signal.sig[0]) |
			BPF_CORE_READ(group, shared_pending.signal.sig[0]);

	return (pending & ~task->blocked.sig[0]) || (BPF_CORE_READ(own, jobctl) & JOBCTL_TRAP_MASK);
}

SEC("tp_btf/sched_switch")
int on_traced_switch(const __u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf(), *next = (void *)arguments[2];

	if (!arguments[0] && (arguments[3] & TASK_INTERRUPTIBLE) && is_ptraced(task)) {
		const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
		struct traced_sleep sleep = {bpf_ktime_get_ns(), registers->ip, registers->sp,
					     first_call_argument(registers)};

		bpf_map_update_elem(&traced_sleeps, &(__u32){visible_id(task)}, &sleep, BPF_ANY);
	}
	if (is_ptraced(next) && !has_signal(next))
		bpf_map_delete_elem(&traced_sleeps, &(__u32){visible_id(next)});
	return 0;
}

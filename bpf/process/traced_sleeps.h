/* Remembers when a thread that the tool traces went to sleep, for as long as a signal ends that. */
#pragma once

#include "bpf/totals/selection.h"
#include "bpf/traced_sleep.h"
#include "vmlinux/entry.h"
#include "vmlinux/signals.h"
#include "vmlinux/system_calls.h"

MAP(traced_sleeps, BPF_MAP_TYPE_LRU_HASH, __u32, struct traced_sleep, 1024, 0);

static __always_inline bool has_signal(struct task_struct *task)
{
	const struct task_struct___signals *own = (void *)task;
	const struct signal_struct___signals *group = (void *)BPF_CORE_READ(task, signal);
	__u64 pending = BPF_CORE_READ(own, pending.signal.sig[0]) |
			BPF_CORE_READ(group, shared_pending.signal.sig[0]);

	return (pending & ~task->blocked.sig[0]) || (BPF_CORE_READ(own, jobctl) & JOBCTL_TRAP_MASK);
}

static __always_inline void note_sleep(struct task_struct *task)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	struct traced_sleep sleep = {bpf_ktime_get_ns(), registers->ip, registers->sp,
				     first_call_argument(registers)};

	bpf_map_update_elem(&traced_sleeps, &(__u32){visible_id(task)}, &sleep, BPF_ANY);
}

/* A thread that was running when it was signalled may have made another call from there since. */
static __always_inline void renew_argument(struct task_struct *task)
{
	struct traced_sleep *sleep =
		bpf_map_lookup_elem(&traced_sleeps, &(__u32){visible_id(task)});

	if (sleep)
		sleep->first_argument = first_call_argument((void *)bpf_task_pt_regs(task));
}

/*
 * A signal can fail a call that has not yet gone to sleep. On arm64 the result then overwrites the
 * first argument, which is needed to restart it.
 */
SEC("tp_btf/signal_generate")
int on_traced_signal(const __u64 *arguments)
{
	struct task_struct *task = (void *)arguments[2];
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	const struct traced_sleep *sleep;

	if (!is_ptraced(task) || system_call_of(registers) < 0)
		return 0;
	sleep = bpf_map_lookup_elem(&traced_sleeps, &(__u32){visible_id(task)});
	if (!sleep || sleep->ip != registers->ip || sleep->sp != registers->sp)
		note_sleep(task);
	return 0;
}

SEC("tp_btf/sched_switch")
int on_traced_switch(const __u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf(), *next = (void *)arguments[2];

	if (!arguments[0] && (arguments[3] & TASK_INTERRUPTIBLE) && is_ptraced(task))
		note_sleep(task);
	else if ((arguments[3] & TASK_TRACED) && is_ptraced(task))
		renew_argument(task);
	if (is_ptraced(next) && !has_signal(next))
		bpf_map_delete_elem(&traced_sleeps, &(__u32){visible_id(next)});
	return 0;
}

/*
 * A probed instruction that faults runs again once its signal handler returns, and so hits its
 * probe a second time. That hit is recognised by its registers, and ignored.
 */
#pragma once

#include "bpf/calls/frames.h"

enum {
	FAULT_SIGNALS = 1 << 4 | 1 << 7 | 1 << 8 | 1 << 11 /* SIGILL, SIGBUS, SIGFPE, SIGSEGV */
};

/* The start of the kernel's siginfo, which is ABI. */
struct fault_info {
	int signal, error, code;
	__u64 address;
};

static __always_inline __u64 fingerprint(const struct pt_regs *registers)
{
	const __u64 *words = (const __u64 *)registers;
	__u64 sum = registers->sp;

	for (__u64 i = 0; i < __builtin_offsetof(struct pt_regs, ip) / sizeof(*words); i++)
		sum = (sum ^ sum >> 32 ^ words[i]) * 0x9e3779b97f4a7c15;
	return sum;
}

GLOBAL check_retry(struct call_stack *stack)
{
	void *saved = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct pt_regs registers;
	const struct frame *top;
	__u32 number;

	REQUIRE(stack);
	/* The handler itself may have been a call whose end nothing saw. */
	top = frame_at(stack, stack->top);
	number = top && stack->top != stack->retry.top && (top->flags & FRAME_AWAITS_RETURN)
			 ? top->below
			 : stack->top;
	if (stack->retry.has_come)
		stack->retry = (struct retry){0};
	else if (!bpf_probe_read_kernel(&registers, sizeof(registers), saved))
		stack->retry.has_come = stack->retry.top == number &&
					stack->retry.fingerprint == fingerprint(&registers);
	return 0;
}

/* To be asked at each site of each trap. */
static __always_inline bool is_retry(struct call_stack *stack, const struct pt_regs *registers,
				     bool starts_call)
{
	if (stack->retry.ip != registers->ip)
		return false;
	if (!stack->hit.same_trap)
		check_retry(stack);
	stack->retry.skipped_call |= stack->retry.has_come && starts_call;
	return stack->retry.has_come;
}

SEC("tp_btf/signal_deliver")
int on_signal(const __u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct frame *top;
	struct pt_regs registers;
	struct call_stack *stack;
	struct fault_info fault;

	if (arguments[0] > 31 || !(FAULT_SIGNALS >> arguments[0] & 1))
		return 0;
	stack = bpf_task_storage_get(&stacks, task, 0, 0);
	if (!stack || bpf_probe_read_kernel(&fault, sizeof(fault), (void *)arguments[1]) ||
	    bpf_probe_read_kernel(&registers, sizeof(registers), (void *)bpf_task_pt_regs(task)) ||
	    fault.code <= 0 || registers.ip != stack->trap.ip || registers.sp != stack->trap.sp)
		return 0;
	/* Nothing was mended, so the handler had left by longjmp, and that hit was a new call. */
	top = frame_at(stack, stack->top);
	if (top && stack->retry.skipped_call && stack->retry.ip == registers.ip &&
	    stack->retry.address == fault.address)
		count_bare(&(struct row_key){stack->aggregate, top->region, top->caller, top->key,
					     OUTCOME_ABANDONED, top->flags & FRAME_SAMPLED, 0});
	stack->retry = (struct retry){.ip = registers.ip,
				      .fingerprint = fingerprint(&registers),
				      .address = fault.address,
				      .top = stack->top};
	return 0;
}

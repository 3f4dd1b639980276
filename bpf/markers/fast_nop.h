/* The page of code that the kernel maps for a probe that it has turned into a call. */
#pragma once

#include "bpf/base/state.h"

/* What it puts in place of the ten-byte nop: lea -128(%rsp), %rsp; call. */
#define FAST_PROBE_OPCODES 0xe88024648d48ULL

/*
 * For the address of a user-mode fault. The call goes to the page's first byte. bpf_find_vma would
 * be more direct, but only one tool can use it in each fault.
 */
static __always_inline bool is_fast_trampoline(struct task_struct *task, __u64 address)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	__u64 after_call, opcodes = 0;

	return address % PAGE_SIZE_LEAST == 0 && address == registers->ip &&
	       !bpf_probe_read_user(&after_call, sizeof(after_call), (void *)registers->sp) &&
	       !bpf_probe_read_user(&opcodes, 6, (void *)after_call - 10) &&
	       opcodes == FAST_PROBE_OPCODES;
}

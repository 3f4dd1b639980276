/* The page of code that the kernel maps for a probe that it has turned into a call. */
#pragma once

#include "bpf/state.h"

enum {
	VM_EXEC = 0x4,
	VM_IO = 0x4000
};

struct vm_area_struct {
	unsigned long vm_flags;
} __attribute__((preserve_access_index));

static long check_area(struct task_struct *task __attribute__((unused)),
		       struct vm_area_struct *area, bool *is_trampoline)
{
	*is_trampoline = (area->vm_flags & (VM_EXEC | VM_IO)) == (VM_EXEC | VM_IO);
	return 0;
}

/* For the address of a user-mode fault. The call goes to the page's first byte. */
static __always_inline bool is_fast_trampoline(struct task_struct *task, __u64 address)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	bool is_trampoline = false;

	if (address % PAGE_SIZE_LEAST == 0 && address == registers->ip)
		bpf_find_vma(task, address, check_area, &is_trampoline, 0);
	return is_trampoline;
}

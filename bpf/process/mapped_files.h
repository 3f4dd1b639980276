/* Tells user space which files a process maps. */
#pragma once

#include "bpf/base/vma.h"
#include "bpf/totals/selection.h"

/* The mapping that holds the address, or 0. */
GLOBAL_OF(__u64) vma_at(__u64 mm, __u64 address)
{
	struct tree_copy copy = {};
	const struct vm_area_struct *vma = search_tree(&copy, mm, address);
	__u64 start = BPF_CORE_READ(vma, vm_start);

	return address - start < BPF_CORE_READ(vma, vm_end) - start ? (__u64)vma : 0;
}

static __always_inline struct file_id program_of(struct task_struct *task)
{
	const struct mm_struct___layout *memory = (void *)BPF_CORE_READ(task, mm);
	const struct vm_area_struct *code =
		(void *)vma_at((__u64)memory, BPF_CORE_READ(memory, start_code));

	return file_id_of(BPF_CORE_READ(code, vm_file));
}

SEC("iter/task_vma")
int list_area(struct bpf_iter__task_vma *iteration)
{
	struct task_struct *task = iteration->task;
	const struct vm_area_struct *vma = iteration->vma;
	struct mapped_area area;
	const struct file *file;
	__u64 flags;

	REQUIRE(task);
	REQUIRE(vma);
	file = BPF_CORE_READ(vma, vm_file);
	flags = vma->vm_flags;
	/* Without a file, only the kernel's own pages have operations. */
	if (!file && (!(flags & VM_EXEC) || BPF_CORE_READ(vma, vm_ops)))
		return 0;
	__builtin_memset(&area, 0, sizeof(area));
	area.start = vma->vm_start;
	area.end = vma->vm_end;
	area.file = file_id_of(file);
	area.is_of_target = thread_of(task);
	area.is_executable = flags & VM_EXEC;
	area.is_writable = flags & VM_WRITE;
	area.is_shared = flags & VM_MAYSHARE;
	bpf_seq_write(iteration->meta->seq, &area, sizeof(area));
	return 0;
}

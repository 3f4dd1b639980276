/*
 * A program that copies its code copies the breakpoints too, and no uprobe stands behind the
 * copies. When one is hit, the kernel looks for a uprobe, and then reads the instruction again: if
 * it is still a breakpoint it sends SIGTRAP, and otherwise it restarts it. These programs run in
 * between, and wait for the tool to put the original instruction back.
 */
#pragma once

#include "bpf/process/mapped_files.h"
#include "bpf/process/waiting.h"
#include "bpf/stray_shared.h"
#include "vmlinux/entry.h"

#define STRAY_PATIENCE_NS 2000000000ULL
#define PATCH_PATIENCE_NS 20000000ULL

struct trap_location {
	__u64 object, offset; /* a file's inode and the offset in it, or an mm and the address */
};

MAP(probed_files, BPF_MAP_TYPE_LRU_HASH, struct file_id, __u8, 1 << 12, 0);
/* Breakpoints that are not the tool's, such as a debugger's. It is asked once about each. */
MAP(foreign_traps, BPF_MAP_TYPE_LRU_HASH, struct trap_location, __u8, 1024, 0);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} stray_traps SEC(".maps");

__u64 missed_position; /* in that ring, at the end of the last wait that timed out */

__u32 is_patch_awaited;

/* Once the tool has missed a trap, nothing waits for it until it has caught up. */
static __always_inline bool is_tool_stalled(void)
{
	return bpf_ringbuf_query(&stray_traps, BPF_RB_CONS_POS) < FRESH(missed_position);
}

static __always_inline bool is_breakpoint(__u64 address)
{
	__u32 instruction = 0;

	bpf_probe_read_user(&instruction, BREAKPOINT_SIZE, (void *)address);
	return instruction == BREAKPOINT;
}

static __always_inline void ask_tool(const struct stray_trap *trap,
				     const struct trap_location *location, __u64 patience_ns)
{
	if (is_tool_stalled() || !begin_wait(trap->tid)) {
		count_drop(DROP_STRAY_TRAP);
		return;
	}
	bpf_ringbuf_output(&stray_traps, (void *)trap, sizeof(*trap), BPF_RB_FORCE_WAKEUP);
	if (!await_tool(trap->tid, patience_ns)) {
		missed_position = bpf_ringbuf_query(&stray_traps, BPF_RB_PROD_POS);
		count_drop(DROP_STRAY_TRAP);
	} else if (is_breakpoint(trap->address)) {
		bpf_map_update_elem(&foreign_traps, location, &(__u8){0}, BPF_ANY);
	}
}

GLOBAL check_trap(__u64 address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct trap_location location = {(__u64)BPF_CORE_READ(task, mm), address};
	const struct vm_area_struct *vma = (void *)vma_at(location.object, address);
	struct file_id file = file_id_of(BPF_CORE_READ(vma, vm_file));
	struct stray_trap trap = {.address = address};
	bool is_patch;

	if (!vma || bpf_map_lookup_elem(&probed_files, &file) ||
	    (__u32)task->tgid == control.tool_tgid)
		return 0;
	if (!file.inode && BPF_CORE_READ(vma, vm_ops))
		return 0;
	if (file.inode) {
		location.object = file.inode;
		location.offset += BPF_CORE_READ(vma, vm_pgoff) * PAGE_SIZE_LEAST -
				   BPF_CORE_READ(vma, vm_start);
	}
	trap.pid = visible_id(BPF_CORE_READ(task, group_leader));
	trap.tid = visible_id(task);
	trap.is_target = thread_of(task) != NULL;
	/* A thread that a trap has killed takes the lock again, with the same registers. */
	if (!trap.pid || task->flags & (PF_SIGNALED | PF_EXITING) ||
	    bpf_map_lookup_elem(&foreign_traps, &location))
		return 0;
	/*
	 * In a file's mapping that has been written to, it is most likely another tracer's, and
	 * does no harm. Threads that waited for such a one on every CPU would keep the tool from
	 * answering.
	 */
	is_patch = file.inode && BPF_CORE_READ(vma, anon_vma);
	if (is_patch && __sync_lock_test_and_set(&is_patch_awaited, 1))
		return 0;
	ask_tool(&trap, &location, is_patch ? PATCH_PATIENCE_NS : STRAY_PATIENCE_NS);
	if (is_patch)
		FRESH(is_patch_awaited) = 0;
	return 0;
}

static __always_inline int check_running_thread(void)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	__u64 address = registers->ip - BREAKPOINT_ADVANCES;

	if (may_be_in_trap(registers) && is_breakpoint(address))
		check_trap(address);
	return 0;
}

/* The search for a uprobe takes this lock before it gives up. */
SEC("tp_btf/mmap_lock_start_locking")
int on_probe_search(void *context __attribute__((unused)))
{
	return check_running_thread();
}

SEC("kprobe")
int on_probe_trap(void *context __attribute__((unused)))
{
	return check_running_thread();
}

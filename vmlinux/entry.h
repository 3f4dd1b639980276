/* How the thread that these user registers belong to has entered the kernel. */
#pragma once

#include "vmlinux/registers.h"

#if defined(__TARGET_ARCH_x86)

enum {
	BREAKPOINT = 0xcc,
	BREAKPOINT_SIZE = 1,
	BREAKPOINT_ADVANCES = 1, /* the instruction pointer */
	RESUME_FLAG = 1 << 16	 /* which a fault sets, and a trap does not */
};

static inline bool may_be_in_trap(const struct pt_regs *registers)
{
	return registers->others[13] /* orig_ax */ == ~0ULL && !(registers->flags & RESUME_FLAG);
}

static inline __u64 first_call_argument(const struct pt_regs *registers)
{
	return registers->others[12];
}

static inline __u64 second_call_argument(const struct pt_regs *registers)
{
	return registers->others[11];
}

#elif defined(__TARGET_ARCH_arm64)

enum {
	BREAKPOINT_SIZE = 4,
	BREAKPOINT_ADVANCES = 0
};

#define BREAKPOINT 0xd42000a0

struct pt_regs___entry {
	__u64 orig_x0;
	__s32 syscallno;
} __attribute__((preserve_access_index));

static inline bool may_be_in_trap(const struct pt_regs *registers)
{
	return ((const struct pt_regs___entry *)registers)->syscallno < 0;
}

static inline __u64 first_call_argument(const struct pt_regs *registers)
{
	return ((const struct pt_regs___entry *)registers)->orig_x0;
}

static inline __u64 second_call_argument(const struct pt_regs *registers)
{
	return registers->others[1];
}

#endif

struct thread_info {
	unsigned long flags;
} __attribute__((preserve_access_index));

struct task_struct___flags {
	struct thread_info thread_info;
} __attribute__((preserve_access_index));

static inline __u64 thread_flags_of(const struct task_struct *task)
{
	return ((const struct task_struct___flags *)task)->thread_info.flags;
}

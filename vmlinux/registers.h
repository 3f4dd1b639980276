/* User registers. Their layout is ABI, so it needs no relocation. */
#pragma once

#include "vmlinux/types.h"

#if defined(__TARGET_ARCH_x86)

struct pt_regs {
	__u64 r15, goroutine /* r14 */, others[14], ip, cs, flags, sp, ss;
};

enum {
	RETURN_POPS = 8
}; /* how far a return moves the stack pointer */

/* The callee-saved registers that are compared, as words of pt_regs. */
enum {
	FIRST_PRESERVED = 0,
	PRESERVED_COUNT = 6
};

/* Where a call leaves its return address, if in a register. */
#define LINK_REGISTER(registers) 0
#define IN_USER_MODE(registers) (((registers)->cs & 3) != 0)

/* Whether a `jcc` with this `cc` would branch. */
static inline bool condition_holds(const struct pt_regs *registers, unsigned cc)
{
	__u64 flags = registers->flags;
	__u64 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	__u64 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	__u64 even = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		     parity << 5 | less << 6 | (less | zero) << 7;

	return (even >> (cc / 2) ^ cc) & 1;
}

#elif defined(__TARGET_ARCH_arm64)

struct pt_regs {
	__u64 others[28], goroutine /* x28 */, x29, x30, sp, ip, pstate;
};

enum {
	RETURN_POPS = 0,
	FIRST_PRESERVED = 19,
	PRESERVED_COUNT = 8
};

#define LINK_REGISTER(registers) ((registers)->x30)
#define IN_USER_MODE(registers) (((registers)->pstate & 0xf) == 0)

/* The codes of `b.cond`, where `cc ^ 1` is the opposite too. */
static inline bool condition_holds(const struct pt_regs *registers, unsigned cc)
{
	__u64 flags = registers->pstate >> 28;
	__u64 overflow = flags & 1, carry = flags >> 1 & 1, zero = flags >> 2 & 1;
	__u64 sign = flags >> 3 & 1, not_less = sign ^ overflow ^ 1;
	__u64 even = zero | carry << 1 | sign << 2 | overflow << 3 | (carry & ~zero) << 4 |
		     not_less << 5 | (not_less & ~zero) << 6 | 1 << 7;

	return (even >> (cc / 2) ^ cc) & 1;
}

#endif

struct bpf_perf_event_data {
	struct pt_regs regs;
	__u64 sample_period, addr;
};

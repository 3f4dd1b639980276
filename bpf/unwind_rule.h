/* How to get from one stack frame to its caller's. user/stacks/ finds it, and BPF follows it. */
#pragma once

#include <linux/types.h>

/* The frame's address (CFA) is the stack pointer at the call. */
enum rule_kind {
	RULE_FRAME_POINTER, /* as for generated code, which has no table */
	RULE_OUTERMOST,	    /* there is no caller */
	RULE_UNKNOWN,
	RULE_SIGNAL,	/* the stack holds the registers of interrupted code */
	RULE_OFFSET,	/* the CFA is `base` plus `offset` */
	RULE_STORED,	/* it is `addend` plus the word at `base` + 8 * `index` + `offset` */
	RULE_PLT,	/* one word is pushed at `offset` into each 16 bytes of code */
	RULE_GOROUTINE, /* Go works for a goroutine here, on the thread's own stack */
};

enum rule_flag {
	RULE_IS_INDEXED = 1 << 0,
	/* After clone(), the thread that sees a result of 0 is new, and has no caller. */
	RULE_MAY_START = 1 << 1,
	RULE_INTERRUPTS = 1 << 2,	  /* a signal handler made up the call */
	RULE_MAY_LACK_GOROUTINE = 1 << 3, /* then there is no caller */
};

/* The registers that are followed from frame to frame, besides the stack pointer. */
enum kept_register {
	KEPT_FRAME_POINTER,
	KEPT_BASE,	/* rbx or x19, as in the loader's lazy binding */
	KEPT_GOROUTINE, /* r14 or x28 */
	KEPT_COUNT
};

/* Rules give registers by DWARF's numbers. */
#define X86_64_KEPT {6, 3, 14}
#define ARM64_KEPT {29, 19, 28}
enum {
	X86_64_SP = 7,
	ARM64_LINK = 30,
	ARM64_SP = 31,
};

/* Where the caller's value of a register is: at an offset from the CFA, or one of these. */
enum {
	SAVED_NOT = 0, /* still in the register */
	SAVED_LOST = 1,
	SAVED_AT_FP = 2,
};

/* Rules are compared as bytes, so there is no padding. */
struct unwind_rule {
	__u16 kind; /* enum rule_kind */
	__u16 flags;
	__u8 base, index;
	__u16 link; /* holds the return address while that is SAVED_NOT */
	__s32 offset, addend;
	__s32 return_at, kept_at[KEPT_COUNT];
};

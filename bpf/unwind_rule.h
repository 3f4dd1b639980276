/* How to get from one stack frame to its caller's. user/symbols/ finds it, and BPF follows it. */
#pragma once

/* The frame's address (CFA) is the stack pointer at the call. */
enum rule_kind {
	RULE_NONE,	/* no table covers the code: trust the frame pointer */
	RULE_OUTERMOST, /* there is no caller */
	RULE_UNKNOWN,	/* the table says something that these rules cannot */
	RULE_SIGNAL,	/* the stack holds the registers of interrupted code */
	RULE_SP,	/* the CFA is the stack pointer plus `offset` */
	RULE_FP,
	RULE_BX,    /* x86-64's rbx, as in the loader's lazy binding */
	RULE_AT_FP, /* the CFA is stored at the frame pointer plus `offset` */
	RULE_PLT,   /* one word is pushed at `offset` into each 16 bytes of code */
};

/* Where the caller's value of a register is: at an offset from the CFA, or one of these. */
enum {
	SAVED_NOT = 0, /* still in the register */
	SAVED_LOST = 1,
	SAVED_AT_FP = 2,
};

struct unwind_rule {
	int kind; /* enum rule_kind */
	int offset;
	int return_at, fp_at, bx_at;
};

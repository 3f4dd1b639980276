/* What a probed instruction means. user/probes/ decides it and the BPF programs act on it. */
#pragma once

/* Where several sites share an address, they act in this order. */
enum site_role {
	SITE_END,      /* ends the newest open span of its region on this thread */
	SITE_ENTRY,    /* a call of a function starts */
	SITE_BEGIN,    /* a span starts */
	SITE_TAIL,     /* the call at this stack position goes on in another function, by a jump */
	SITE_CALL,     /* as SITE_ENTRY, but in the caller: on its call or its jump */
	SITE_EXIT,     /* every call at this stack position returns, whatever its region */
	SITE_RETURNED, /* a return site: the caller goes on after a call. See struct return_site. */
	SITE_URETPROBE,	  /* when it fires, as SITE_EXIT. The stack pointer is unmoved. */
	SITE_HAND_OVER,	  /* light markers pass their log here; one for all of a file's regions */
	SITE_CALIBRATION, /* just after an entry, in counting windows only; see trap_costs.h */
};

static inline _Bool role_starts_call(unsigned role)
{
	return role == SITE_ENTRY || role == SITE_BEGIN || role == SITE_CALL;
}

/* A site on an x86-64 conditional branch acts only if the flags satisfy its condition. */
enum {
	CONDITION_ALWAYS = 16, /* 0 to 15 are the `cc` of `jcc`; `cc ^ 1` is the opposite */
};

enum site_flag {
	SITE_STEPPED = 1 << 0,	 /* the kernel single-steps the instruction */
	SITE_GOROUTINE = 1 << 1, /* Go code: calls belong to the goroutine in r14 or x28 */
	SITE_NESTS = 1 << 2,	 /* a span within one function's frame, which may recurse */
	SITE_HOOKED = 1 << 3,	 /* an entry whose function also has a SITE_URETPROBE here */
	/* A begin whose function also ends the span. While that call lasts, deeper spans nest. */
	SITE_ANCHORED = 1 << 4,
	/* An entry or a tail jump after which only a return site can see the call end. */
	SITE_NO_EXITS = 1 << 5,
	SITE_MARKED = 1 << 6, /* a marker of regionstat.h */
	SITE_FAST = 1 << 7,   /* a nop that the kernel turns into a call, with no trap */
	/* An entry whose call may outlive its function, and keeps the callee-saved registers. */
	SITE_KEEPS_REGISTERS = 1 << 8,
	SITE_ONLY_COUNTS =
		1 << 9, /* an entry that adds to its region's counts, and opens no call */
};

enum argument_place {
	ARGUMENT_NONE,
	ARGUMENT_CONSTANT, /* `offset` */
	ARGUMENT_REGISTER,
	ARGUMENT_MEMORY, /* at the register plus `offset` */
};

/* Where the value of --split is when the site is hit. */
struct site_argument {
	long long offset;
	unsigned short register_at; /* byte offset in the kernel's pt_regs */
	unsigned char place;	    /* enum argument_place */
	signed char size;	    /* bytes; negative if the value is signed */
	/* For a Go string: where its length is in pt_regs. Negative for a C string. */
	short length_at;
};

enum {
	RETURN_SLOT_UNKNOWN = 1
};

/* A call's stack position is the stack pointer at the first instruction of its function. */
struct site_action {
	int stack_moved; /* stack position minus the stack pointer at this site */
	/*
	 * For an entry or an anchored begin: where the return address is kept during the call,
	 * relative to the stack position. 0 on x86-64. On arm64, where the prologue saves x30, or
	 * RETURN_SLOT_UNKNOWN.
	 */
	int return_slot;
	unsigned short flags;	   /* enum site_flag */
	unsigned char role;	   /* enum site_role */
	unsigned char condition;   /* a `cc`, or CONDITION_ALWAYS */
	unsigned char call_length; /* of a SITE_CALL on a call instruction; else 0 */
	struct site_argument argument;
};

/* The main paths through a probe's program. */
enum handler_kind {
	HANDLER_EXIT,
	HANDLER_ENTRY,
	HANDLER_URETPROBE,
	HANDLER_HOOKED_ENTRY,
	HANDLER_KIND_COUNT
};

static inline enum handler_kind handler_kind_of(const struct site_action *action)
{
	if (role_starts_call(action->role))
		return action->flags & SITE_HOOKED ? HANDLER_HOOKED_ENTRY : HANDLER_ENTRY;
	return action->role == SITE_URETPROBE ? HANDLER_URETPROBE : HANDLER_EXIT;
}

/* How the kernel gets past a probed instruction. */
enum trap_kind {
	TRAP_EMULATED,
	TRAP_STEPPED,
	TRAP_FAST,
	TRAP_KIND_COUNT
};

static inline enum trap_kind trap_kind_of(const struct site_action *action)
{
	if (action->flags & SITE_FAST)
		return TRAP_FAST;
	return action->flags & SITE_STEPPED ? TRAP_STEPPED : TRAP_EMULATED;
}

enum {
	RETURN_SITE_REACH = 256 /* a return site is less than this many bytes past its address */
};

/* What the caller does between a return address and the probe that has slid on from there. */
struct return_site {
	unsigned char distance;
	signed char stack_change;
	unsigned char changed_registers; /* a bit for each callee-saved one, in pt_regs' order */
	unsigned char is_joined;	 /* code that made no call may come by too */
};

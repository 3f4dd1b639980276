/* The contract between the BPF programs that take stacks and user space. */
#pragma once

#include "bpf/code_location.h"
#include "bpf/go_runtime.h"
#include "bpf/page_owners.h"
#include "bpf/python_shared.h"
#include "bpf/shared.h"
#include "bpf/unwind_rule.h"

#include <linux/types.h>
#include <stdbool.h>

enum {
	STACK_DEPTH_LIMIT = 240,
	CALLERS_LIMIT = 1 << 16,
	KERNEL_DEPTH_LIMIT = 120,
	KERNEL_STACK_LIMIT = 1 << 15,
	TALLY_LIMIT = 1 << 18,
	MAPPED_FILE_LIMIT = 1 << 14,
	RULE_LIMIT = 1 << 14,
	RULE_BLOCK_LIMIT = 1 << 18,
	RULE_BLOCK_ROWS = 104, /* an entry of the map then fits a 512-byte allocation */
	RULE_PAGE_BITS = 12,
	GENERATED_UNIT_LIMIT = 1 << 14,
	PATH_ROOM = 512,
	NAME_ROOM = 256,
	OPEN_CALL_LIMIT = 14,
	OPEN_IN_WINDOW = 1 << 15,
	LONG_WAIT_LEAST_NS = 10000000,
};

/* What makes a stack be taken. */
enum stack_source {
	STACKS_TIMER,
	STACKS_COUNTER, /* any other perf event: a profile's, or a copy of a counter */
	STACKS_FAULTS,
	STACKS_WAITS,
	STACKS_LONG_WAITS, /* which have a budget of their own, so that short ones hide none */
	STACKS_IO,
	STACK_SOURCE_COUNT
};

/* A perf event's cookie is its source, with a bit for a major fault, or a counter's index. */
enum {
	COOKIE_SOURCE = 0xff,
	COOKIE_MAJOR = 1 << 8,
	COOKIE_COUNTER_SHIFT = 16
};

#define FAULT_BIT(is_major, in_kernel) (1U << (2 * (is_major) + (in_kernel)))

struct profile_settings {
	__u32 profiled; /* a bit for each source of the profile; 0 without one */
	__u32 one_in;	/* the profile's faults and waits are recorded with this chance */
	__u32 page_bits;
	bool has_regions, watches_page_counts, reads_python;
	bool has_kernel_frames, tracks_growth;
	bool only_user_mode; /* so a sample that arrives in the kernel is merely late */
	bool is_precise; /* a counter's sample has the address of the event, not of the interrupt */
};

enum profile_drop {
	PROFILE_DROP_TALLY,
	PROFILE_DROP_LONG_WAIT,
	PROFILE_DROP_PYTHON_FUNCTION,
	PROFILE_DROP_PAGE,
	PROFILE_DROP_COUNT
};

struct profile_control {
	__u64 from_ns;	    /* a thread counts once its totals have been flushed after this */
	__u64 last_part_ns; /* of the slice; see SLICE_PARTS */
	__u64 interval_ns;  /* when the interval began */
	/* A bit for each source that is taken outside of probed calls too, and each that is at all.
	 */
	__u32 everywhere, taken;
	__u32 generation; /* of the tallies; user space takes those of earlier ones */
	__u32 caller_seed;
	__u32 step;	    /* of the budget */
	__u32 slice_weight; /* of faults or a counter, while those are on only a part of the time */
	__u32 slice;	    /* see struct duty */
	__u32 ignored_faults; /* a FAULT_BIT for each kind that nothing needs */
	__u64 tool_program;   /* see program_of */
	__u32 files_seen, tables_loaded;
	__u32 has_python;
	struct python_ring python;
	/* Under a budget, each ns of recording moves a source's `paid_ns` on by its `price`. */
	struct {
		__u64 price, paid_ns;
	} accounts[STACK_SOURCE_COUNT];
	/* Units of generated code: the IDs that were given out, and how many are in their map. */
	__u32 generated_ids, generated_units;
	bool names_generated_code; /* else all of it has one location */
	__u64 tallies_made, tallies_numbered, owner_blocks_made;
	__u64 drops[PROFILE_DROP_COUNT];
	struct goroutine_poll poll;
};

/* One for each CPU. */
struct stack_costs {
	__u64 hits[STACK_SOURCE_COUNT]; /* that were for a target */
	__u64 recording_ns;
	struct hook_totals
		faults; /* all of a target's in a profile of them, without their stacks */
};

enum {
	CODE_GENERATED, /* executable memory that no file backs */
	CODE_SIGNAL,	/* what returns from a signal handler */
	CODE_PROBE,	/* the kernel's trampolines for uprobes */
	CODE_VDSO,
	CODE_UNLISTED, /* a file past the limit */
	CODE_FIRST_FILE
};

/* A unit of RUNTIME_JIT is 4 GB of one process's addresses. */
struct generated_key {
	__u64 memory, program, high_bits;
};

struct generated_unit {
	__u32 id, pid;
};

struct mapped_file {
	__u32 id;
	bool has_code, has_table;
	__u16 length;
	char names[PATH_ROOM + NAME_ROOM]; /* the path's parts, last first, each with a NUL */
};

/* The rules for one page of a file's code take as many parts as they need. */
struct rule_block_key {
	__u32 file, page, part;
};

struct rule_block {
	__u32 end; /* where in the page the next part begins */
	/* Ascending. The first starts where the part does; unused ones start at 0xffff. */
	struct rule_row {
		__u16 start, rule;
	} rows[RULE_BLOCK_ROWS];
};

enum truncation {
	TRUNCATED_NOT,
	TRUNCATED_DEPTH,
	TRUNCATED_NO_TABLE,
	TRUNCATED_RULE,
	TRUNCATED_UNREADABLE,
	TRUNCATED_NO_CODE,
	TRUNCATED_PYTHON,
	TRUNCATED_COUNT
};

enum cause {
	CAUSE_NONE,
	CAUSE_FIRST_TOUCH,
	CAUSE_COPY,
	CAUSE_FILE_CACHED,
	CAUSE_FILE_READ,
	CAUSE_SWAP,
	CAUSE_OTHER,
	CAUSE_BLOCKED,
	CAUSE_PREEMPTED,
	/* Of a goroutine that has no thread. */
	CAUSE_PARKED,
	CAUSE_RUNNABLE,
	CAUSE_POLL, /* no stack, but the time that a poll of goroutines stands for */
	CAUSE_COUNT
};

enum access {
	ACCESS_NONE,
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_EXECUTE,
	ACCESS_OTHER,
	ACCESS_COUNT
};

enum memory {
	MEMORY_NONE,
	MEMORY_HEAP,
	MEMORY_STACK,
	MEMORY_ANONYMOUS,
	MEMORY_SHARED,
	MEMORY_FILE,
	MEMORY_OTHER,
	MEMORY_COUNT
};

/* What the thread was doing, unless it was in the system call of that number. */
enum {
	DOING_USER = -1,
	DOING_KERNEL = -2,
	DOING_LAUNCH = -3, /* it is the command, and still a copy of the tool */
};

enum tally_flag {
	TALLY_HAS_LEAF = 1 << 0,
	TALLY_EVERYWHERE = 1 << 1, /* see profile_control */
	TALLY_MAJOR = 1 << 2,
	TALLY_IN_KERNEL = 1 << 3,
	TALLY_VOLUNTARY = 1 << 4,
	TALLY_MIGRATED = 1 << 5,
	/* A wait that spans intervals is tallied in pieces. */
	TALLY_BEGINS = 1 << 6,
	TALLY_ENDS = 1 << 7,
	TALLY_TURNS_LONG = 1 << 8,
	TALLY_FETCH = 1 << 9, /* the fault was on the page of the instruction that took it */
};

struct tally_key {
	__u64 aggregate;    /* 0 without regions */
	__u64 callers;	    /* a hash of them; 0 if there are none */
	__u64 kernel_stack; /* the same */
	__u64 wait; /* of a long one: with --slowest when it began, else its latency bucket */
	struct code_location leaf;
	char comm[16];
	__u32 memory_file;
	__s32 doing;
	__u32 weight; /* how many events each one stands for */
	__u32 generation;
	__u16 flags;
	__u8 source, truncation, cause, access, memory;
	union {
		__u8 wait_cause;
		__u8 counter; /* its index in the layout */
	};
};

struct profile_tally {
	__u64 observed;
	__u64 amount; /* a sample's period; a fault's or a wait's time; bytes read */
	__u64 second; /* a wait's time on the run queue; bytes written */
	union {
		struct {
			__u64 longest_ns; /* of the long waits, with their earlier pieces */
			__u32 tid;
			__u32 number; /* see page_owners.h */
		};
		struct {
			__u32 turn, count, last_count;
		} polled; /* of goroutines; see add_polled */
	};
};

struct callers {
	__u32 count, seed;
	/* The regions that the probes have open, from the innermost. */
	__u16 open_count, unused;
	__u16 open[OPEN_CALL_LIMIT];			   /* an index, and OPEN_IN_WINDOW */
	struct code_location locations[STACK_DEPTH_LIMIT]; /* the innermost first */
};

struct kernel_stack {
	__u64 addresses[KERNEL_DEPTH_LIMIT]; /* the innermost first, and then zeros */
};

_Static_assert(sizeof(struct tally_key) == 80, "no padding in a hashed key");

/* The contract between the profile's BPF programs and user space. */
#pragma once

#include "bpf/unwind_rule.h"

#include <linux/types.h>
#include <stdbool.h>

enum {
	STACK_DEPTH_LIMIT = 240,
	CALLERS_LIMIT = 1 << 16,
	TALLY_LIMIT = 1 << 18,
	MAPPED_FILE_LIMIT = 1 << 14,
	RULE_LIMIT = 1 << 14,
	RULE_BLOCK_LIMIT = 1 << 18,
	RULE_BLOCK_ROWS = 104, /* an entry of the map then fits a 512-byte allocation */
	RULE_PAGE_BITS = 12,
	PATH_ROOM = 512,
	NAME_ROOM = 256,
	NO_REGION = 0xffff,
};

enum profile_source {
	PROFILE_FAULTS,
	PROFILE_WAITS,
	PROFILE_SAMPLES
};

/* The faults that count have none of the bits in profile_settings.ignored_faults. */
enum fault_trait {
	FAULT_MINOR = 1 << 0,
	FAULT_MAJOR = 1 << 1,
	FAULT_IN_USER = 1 << 2,
	FAULT_IN_KERNEL = 1 << 3,
};

struct profile_settings {
	__u32 ignored_faults;
	__u32 one_in; /* faults and waits are recorded with this chance */
	__u32 page_bits;
	bool has_regions, watches_page_counts;
	bool only_user_mode; /* so a sample that arrives in the kernel is merely late */
};

enum profile_drop {
	PROFILE_DROP_TALLY,
	PROFILE_DROP_THREAD,
	PROFILE_DROP_COUNT
};

struct profile_control {
	__u64 from_ns; /* a thread counts once its totals have been flushed after this */
	/* Under a budget, each ns of recording moves `paid_ns` on by `price`. */
	__u64 price, paid_ns;
	__u64 weight; /* of each event, while the hooks are attached for only a part of the time */
	__u64 tool_program; /* see program_of */
	__u32 files_seen, tables_loaded;
	bool skipped, over_budget; /* some event was not recorded; and the budget was the cause */
	__u64 drops[PROFILE_DROP_COUNT];
};

enum {
	CODE_GENERATED, /* executable memory that no file backs */
	CODE_SIGNAL,	/* what returns from a signal handler */
	CODE_PROBE,	/* the kernel's trampolines for uprobes */
	CODE_VDSO,
	CODE_UNLISTED, /* a file past the limit */
	CODE_FIRST_FILE
};

struct code_location {
	__u32 file, offset; /* in the file; of a caller, within its call instruction */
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

struct tally_key {
	__u64 callers; /* a hash of them; 0 if there are none */
	struct code_location leaf;
	char comm[16];
	__u32 memory_file;
	__s32 doing;
	__u16 region;
	__u8 truncation, cause, access, memory;
	bool has_leaf, is_thinned;
};

struct profile_tally {
	__u64 observed, value, time_ns; /* the last two are weighted */
};

struct callers {
	__u64 count;
	struct code_location locations[STACK_DEPTH_LIMIT]; /* the innermost first */
};

_Static_assert(sizeof(struct tally_key) == 48, "no padding in a hashed key");

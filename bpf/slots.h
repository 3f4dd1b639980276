/* A reading is an array of a thread's running totals. The layout says what each slot holds. */
#pragma once

enum {
	SLOT_LIMIT = 48,
	COUNTER_LIMIT = 16,
	SLOT_NONE = 0xff,
};

/* Why a thread is off the CPU. Once it has been woken, the rest of its wait is for a CPU. */
enum wait_cause {
	WAIT_OTHER,
	WAIT_LOCK,
	WAIT_DISK,
	WAIT_POLL,
	WAIT_SLEEP,
	WAIT_RUNQUEUE, /* it was preempted, or yielded */
	WAIT_CAUSE_COUNT
};

enum source {
	SOURCE_WALL,  /* ns, probes included; always slot 0 */
	SOURCE_PROBE, /* ns that the probes took, all of it on the CPU; always slot 1 */
	SOURCE_OFF_CPU,
	/* Its parts, in the order of enum wait_cause. */
	SOURCE_WAITS,
	SOURCE_OTHER_WAIT = SOURCE_WAITS + WAIT_OTHER,
	SOURCE_LOCK_WAIT = SOURCE_WAITS + WAIT_LOCK,
	SOURCE_DISK_WAIT = SOURCE_WAITS + WAIT_DISK,
	SOURCE_POLL_WAIT = SOURCE_WAITS + WAIT_POLL,
	SOURCE_SLEEP = SOURCE_WAITS + WAIT_SLEEP,
	SOURCE_RUNQUEUE = SOURCE_WAITS + WAIT_RUNQUEUE,
	SOURCE_MINOR_FAULTS,
	SOURCE_MAJOR_FAULTS,
	SOURCE_USER_TRAPS,
	SOURCE_KERNEL_TRAPS,
	SOURCE_FAULT_TIME,
	SOURCE_VOLUNTARY,
	SOURCE_INVOLUNTARY,
	SOURCE_MIGRATIONS,
	SOURCE_READ_BYTES,
	SOURCE_WRITE_BYTES,
	SOURCE_CALIBRATED_PROBE, /* what SOURCE_PROBE would be, had each hit cost as calibrated */
	/* Passes through a uretprobe's trampoline: up to its reading, and on from there. */
	SOURCE_TRAMPOLINE_ENTRIES,
	SOURCE_TRAMPOLINE_EXITS,
	SOURCE_COUNT,
};

enum {
	SLOT_WALL = SOURCE_WALL,
	SLOT_PROBE = SOURCE_PROBE
};

/* What the budget can drop when it costs too much, one group at a time. */
enum hook_group {
	HOOKS_NONE,
	HOOKS_COUNTERS, /* reading, at each switch, the perf counters that nobody asked for */
	HOOKS_SWITCH,
	HOOKS_FAULT,
	HOOKS_THREAD,	/* following new threads, which is a part of the next group's work */
	HOOKS_LIFETIME, /* never dropped */
	HOOK_GROUP_COUNT
};

struct counter_slots {
	unsigned char value;
	/*
	 * For a group's leader: the ns in which the group counted. The next slot holds the ns in
	 * which the thread ran and the group did not. SLOT_NONE for the other members.
	 */
	unsigned char running;
};

/* Slots are dense, so a run pays only for what it asked for. */
struct slot_layout {
	unsigned slot_count, counter_count;
	unsigned char of_source[SOURCE_COUNT]; /* or SLOT_NONE */
	struct counter_slots counters[COUNTER_LIMIT];
};

/* What each running total of a thread depends on. */
#pragma once

#include "bpf/slots.h"

/* How a profile takes an event's stacks. */
enum sampler_kind {
	SAMPLER_NONE,
	SAMPLER_FAULTS,
	SAMPLER_WAITS,
	SAMPLER_COUNTER
};

struct source_info {
	enum hook_group hook; /* that keeps it; HOOKS_NONE if the kernel does */
	/* That light markers need besides, to tell in which region it moved. */
	enum hook_group light_hook;
	enum sampler_kind sampler;
	bool needs_exact_markers;
	bool is_page_fault;
	/* If a kernel can lack it: the file in /proc/self that shows it, and the option to build
	 * with. */
	const char *proc_file, *kernel_option;
};

extern const struct source_info SOURCES[SOURCE_COUNT];

/* The parts of SOURCE_OFF_CPU. A layout that has any of them has that too. */
extern const enum source WAIT_SOURCES[WAIT_CAUSE_COUNT];

/* The name of the cause's event, such as "lock-wait-time". */
const char *wait_cause_name(enum wait_cause cause);

/* Each group of hooks that the budget may drop. */
struct hook_group_info {
	const char *note; /* shown once it is dropped */
	/*
	 * A thread leaves a CPU and comes back; it starts and ends. 0 if its events are not counted
	 * while it is dropped, and then it never returns.
	 */
	unsigned hits_for_each_event;
};

extern const struct hook_group_info HOOK_GROUPS[HOOK_GROUP_COUNT];

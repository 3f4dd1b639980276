#include "events/sources.h"

#define FAULT .is_page_fault = true, .sampler = SAMPLER_FAULTS
#define WAIT .hook = HOOKS_SWITCH, .proc_file = "schedstat", .kernel_option = "CONFIG_SCHED_INFO"
#define IO                                                                                         \
	.needs_exact_markers = true, .proc_file = "io", .kernel_option = "CONFIG_TASK_IO_ACCOUNTING"

const struct source_info SOURCES[SOURCE_COUNT] = {
	[SOURCE_OFF_CPU] = {.hook = HOOKS_SWITCH, .sampler = SAMPLER_WAITS},
	[SOURCE_OTHER_WAIT] = {WAIT},
	[SOURCE_LOCK_WAIT] = {WAIT},
	[SOURCE_DISK_WAIT] = {WAIT},
	[SOURCE_POLL_WAIT] = {WAIT},
	[SOURCE_SLEEP] = {WAIT},
	[SOURCE_RUNQUEUE] = {WAIT},
	[SOURCE_MINOR_FAULTS] = {.light_hook = HOOKS_FAULT, FAULT},
	[SOURCE_MAJOR_FAULTS] = {.light_hook = HOOKS_FAULT, FAULT},
	[SOURCE_USER_TRAPS] = {.hook = HOOKS_FAULT, FAULT},
	[SOURCE_KERNEL_TRAPS] = {.hook = HOOKS_FAULT, FAULT},
	[SOURCE_FAULT_TIME] = {.hook = HOOKS_FAULT, .is_page_fault = true},
	[SOURCE_VOLUNTARY] = {.light_hook = HOOKS_SWITCH},
	[SOURCE_INVOLUNTARY] = {.light_hook = HOOKS_SWITCH},
	[SOURCE_MIGRATIONS] = {.light_hook = HOOKS_SWITCH},
	[SOURCE_READ_BYTES] = {IO},
	[SOURCE_WRITE_BYTES] = {IO},
};

const enum source WAIT_SOURCES[WAIT_CAUSE_COUNT] = {
	[WAIT_OTHER] = SOURCE_OTHER_WAIT, [WAIT_LOCK] = SOURCE_LOCK_WAIT,
	[WAIT_DISK] = SOURCE_DISK_WAIT,	  [WAIT_POLL] = SOURCE_POLL_WAIT,
	[WAIT_SLEEP] = SOURCE_SLEEP,	  [WAIT_RUNQUEUE] = SOURCE_RUNQUEUE,
};

#define NEEDS_HOOK(what)                                                                           \
	"Counting " what " alone cost more than the overhead budget, so the events that need it "  \
	"were dropped. A larger --overhead keeps them."

const struct hook_group_info HOOK_GROUPS[HOOK_GROUP_COUNT] = {
	[HOOKS_COUNTERS] =
		{"Reading the default perf counters at each context switch cost more than the overhead budget, so they were dropped. A larger --overhead keeps them.",
		 2},
	[HOOKS_SWITCH] = {NEEDS_HOOK("context switches"), 2},
	[HOOKS_FAULT] = {NEEDS_HOOK("page-fault traps"), 1},
	[HOOKS_THREAD] =
		{"Following every new thread cost more than the overhead budget, so the totals of processes that started many are unknown, and their calls are lower bounds. A larger --overhead keeps them.",
		 2},
};

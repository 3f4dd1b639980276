/* What this kernel can do, found by trying it. */
#pragma once

#include "base/error.h"

struct features {
	bool uprobe_multi;	/* else each site is a perf event, and is slow to remove */
	bool fault_tracepoints; /* else faults come from the software perf event */
	bool counter_times;	/* bpf_perf_event_read_value; else counters are pinned */
	bool uretprobe_trips_seccomp;
	bool exit_hook_is_late; /* the exit tracepoint fires after the memory is gone */
	bool resume_tracepoint; /* sched_exit_tp, in a thread that has just got its CPU */
};

/*
 * Fails, and names the fix, without the capabilities or the kernel's BTF. The environment variable
 * REGIONSTAT_WITHOUT, a list of uprobe-multi, fault-tracepoints, counter-times and seccomp-fix,
 * forces fallbacks.
 */
int features_find(struct features *features, struct error *error);

/* Fails, and names the capabilities, if this process may not load the programs or probe. */
int features_check_privilege(bool probes, struct error *error);

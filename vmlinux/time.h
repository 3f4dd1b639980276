/* Time namespaces, which move a process's clocks away from the kernel's. */
#pragma once

#include "vmlinux/types.h"

#include <bpf/bpf_core_read.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct time_namespace {
	struct timens_offsets {
		struct timespec64 {
			long long tv_sec;
			long tv_nsec;
		} monotonic;
	} offsets;
};

struct nsproxy {
	struct time_namespace *time_ns;
};

struct task_struct___timed {
	struct nsproxy *nsproxy;
};

#pragma clang attribute pop

/* What the task's CLOCK_MONOTONIC is ahead by. */
static inline __attribute__((always_inline)) __u64 clock_offset_of(struct task_struct *task)
{
	const struct time_namespace *clocks = 0;

	if (!bpf_core_field_exists(clocks->offsets.monotonic.tv_sec))
		return 0;
	clocks = BPF_CORE_READ((struct task_struct___timed *)task, nsproxy, time_ns);
	return BPF_CORE_READ(clocks, offsets.monotonic.tv_sec) * 1000000000 +
	       BPF_CORE_READ(clocks, offsets.monotonic.tv_nsec);
}

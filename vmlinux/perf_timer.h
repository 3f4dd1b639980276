/* The timer behind a cpu-clock event. */
#pragma once

#include "vmlinux/registers.h"

#include <bpf/bpf_core_read.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct perf_event___timed {
	struct {
		struct {
			__s64 _softexpires;
		} hrtimer;
	} hw;
};

/* What a program's context really is. */
struct bpf_perf_event_data_kern {
	struct perf_event___timed *event;
};

#pragma clang attribute pop

/* When the sample was due. The timer is moved on only after the program has run. */
static inline __attribute__((always_inline)) __u64
due_time_of(const struct bpf_perf_event_data *sample)
{
	return BPF_CORE_READ((const struct bpf_perf_event_data_kern *)sample, event,
			     hw.hrtimer._softexpires);
}

/* What the BPF programs tell user space of a thread that waits for it. */
#pragma once

#include <linux/types.h>

/* A breakpoint that was hit outside the probed files. */
struct stray_trap {
	__u32 pid, tid; /* in the tool's namespace */
	__u64 address;
	__u64 is_target;
};

/* What threads tell the governor while some region is sampled. */
#pragma once

#include <linux/types.h>

/*
 * With no `calls`, what a thread has used since it was last flushed. Else some calls that it has
 * counted.
 */
struct work_record {
	__u64 aggregate;
	__u64 program; /* a hash of the aggregate's name */
	__u64 cpu_ns, probe_ns;
	__u64 measured_ns; /* the part of `probe_ns` that was measured in place */
	__u32 pid, tid;
	__u32 window; /* the number of the counting window that this is of, or 0 */
	__u32 region, key, calls;
};

/* The targets' resident memory, from /proc, and its growth from one snapshot to the next. */
#pragma once

#include "base/lookup.h"
#include "kernel/kernel.h"
#include "request/request.h"

/* A zeroed one has read nothing, and serves for processes that are yet to start. */
struct resident_sizes {
	struct lookup pages; /* by PID and start; with a row for each thread, by PID and 0 */
	uint64_t read_ns;    /* since boot */
};

/* Reads all live targets anew. Gives a snapshot's processes their figures, unless it is NULL. */
int resident_sizes_update(struct resident_sizes *sizes, struct kernel *kernel,
			  struct snapshot *snapshot);
void resident_sizes_free(struct resident_sizes *sizes);

/* Measures the work that the targets do, by which the budget's samples are scaled. */
#pragma once

#include "budget/sampling.h"
#include "placement/placement.h"

/* Has each thread add what it has done so far to control.work. */
int workload_flush(const struct placement *placement);

/* The work between two copies of control.work, in which `calls` were observed, and
 * breakpoints cost new processes `setup_ns`. */
struct work workload_between(const struct binaries *binaries, const struct work_totals *before,
			     const struct work_totals *after, double calls, double setup_ns,
			     uint64_t elapsed_ns);

/* The part of a run that records a profile. For a NULL one, all of this does nothing. */
#pragma once

#include "binaries/region.h"
#include "kernel/kernel.h"
#include "request/request.h"
#include "target/mappings.h"

/* The part of the budget that a profile gets, and keeps by itself. */
static constexpr double PROFILE_BUDGET_SHARE = 0.5;

struct profiler;

int profiler_open(const struct request *request, struct kernel *kernel, struct profiler **opened,
		  struct error *error);
void profiler_close(struct profiler *profiler);

/* Loads the unwind tables of those of a process's files that are new. */
int profiler_see_files(struct profiler *profiler, const struct mappings *mappings);

/* Call it just before the collector starts, so that both count from the same moment. */
int profiler_start(struct profiler *profiler);

/* A step of a struct governed_task, whose context is the profiler. */
int profiler_keep_budget(void *context, double rate, uint64_t *wake_ns, uint64_t *spent_ns);

/* Once a second: takes up new CPUs and files. `dropped_hooks` has a bit for each group. */
int profiler_tick(struct profiler *profiler, unsigned dropped_hooks);

/* Ends the recording, and adds the profile to the last snapshot. */
int profiler_finish(struct profiler *profiler, const struct region_table *regions,
		    unsigned dropped_hooks, struct snapshot *snapshot);

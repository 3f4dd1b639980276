/* The part of a run that records a profile. Without one in the request, all of this does nothing.
 */
#pragma once

#include "budget/duty.h"
#include "governor/governor.h"
#include "profiler/files.h"

struct profiler {
	const struct request *request;
	const struct governor *governor;
	struct stack_sampler *stack_sampler; /* NULL without a profile */
	struct profile_files files;
	bool *watches_cpu;
	struct duty duty;
	bool has_paused;
};

/* Loads the programs, and has the governor's placement show it each process's files. */
int profiler_open(struct profiler *profiler, const struct governor *governor, struct error *error);
void profiler_close(struct profiler *profiler);

/* Call it just before the collector starts, so that both count from the same moment. */
int profiler_start(struct profiler *profiler);

/* Holds the budget. Call it by profiler_wake_ns; sooner does no harm. */
int profiler_step(struct profiler *profiler);
uint64_t profiler_wake_ns(const struct profiler *profiler);

/* Once a second: takes up new CPUs and files. */
int profiler_tick(struct profiler *profiler);

/* Ends the recording, and adds the profile to the last snapshot. */
int profiler_finish(struct profiler *profiler, struct snapshot *snapshot);

/* profile_samples.c: adds the tallies to the snapshot's profile, with names. */
int profiler_add_samples(struct profiler *profiler, struct snapshot *snapshot);

/* profile_totals.c: makes each region's samples agree with the snapshot's own totals. */
int profiler_reconcile(const struct profiler *profiler, struct snapshot *snapshot);

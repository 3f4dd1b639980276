/* A recording that has ended, and the steps that make a profile of it. */
#pragma once

#include "binaries/region.h"
#include "profiler/files.h"
#include "request/request.h"

struct recording {
	const struct request *request;
	const struct region_table *regions;
	struct stack_sampler *stack_sampler;
	const struct profile_files *files;
	bool has_paused;	/* for the budget */
	bool has_lost_switches; /* the budget dropped that hook */
};

/* samples.c: adds the tallies to the snapshot's profile, with names. */
int recording_add_samples(const struct recording *recording, struct snapshot *snapshot);

/* totals.c: makes each region's samples agree with the snapshot's own totals. */
int recording_reconcile(const struct recording *recording, struct snapshot *snapshot);

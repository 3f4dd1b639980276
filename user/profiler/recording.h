/* The stacks of a profile, and the steps that make the profile of them. */
#pragma once

#include "profiler/paths.h"

struct recorded_stack {
	struct tally_key key; /* without what a profile does not show */
	char *region;	      /* optional: the innermost */
	uint64_t observed;
	double value, time_ns, variance;
	bool is_thinned;
};

/* For resident-growth, whose values are known only at the end. */
struct recorded_tally {
	uint32_t number, stack;
};

/* Fill in the first three fields. */
struct recording {
	const struct request *request;
	struct stack_sampler *stack_sampler;
	const struct profile_files *files;

	ARRAY(struct recorded_stack) stacks;
	ARRAY(struct recorded_tally) tallies;
	struct lookup index;
	bool has_paused;	/* for the budget */
	bool is_over_budget;	/* so some events were skipped */
	bool has_drops;		/* of tallies */
	bool has_lost_switches; /* the budget dropped that hook */
};

/* recording.c. `region` is optional, and is copied. */
int recording_add(struct recording *recording, const struct stack_tally *tally, const char *region);
void recording_free(struct recording *recording);

/* samples.c: adds the stacks to the snapshot's profile, with names. */
int recording_add_samples(const struct recording *recording, struct snapshot *snapshot);

/* samples.c: names the functions of one stack, from the innermost. */
int recording_name_wait(const struct recording *recording, const struct stack_wait *wait,
			struct long_wait *named);

/* totals.c: makes each region's samples agree with the snapshot's own totals. */
int recording_reconcile(const struct recording *recording, struct snapshot *snapshot);

/* The sums of stacks -> what each region used in calls that were not probed exactly. */
#pragma once

#include "results/coverage.h"
#include "results/scaling.h"

struct caller_time {
	const struct region *region; /* NULL outside any */
	double ns;
};

/* One region in one aggregate. */
struct attribution {
	size_t aggregate;
	const struct region *region;
	struct slot_sums total, self;
	/* The stacks on which it is only a candidate: all of them, its share, and those that would
	 * be its self. */
	struct slot_sums doubtful, guessed, doubtful_self;
	struct slot_sums children;  /* used by unprobed regions, and in its exact calls' self */
	struct slot_sums truncated; /* of the stacks that have it */
	double hidden[SLOT_LIMIT];  /* see hidden_calls.h */
	struct parked_sums parked_total, parked_self;
	double truncated_parked_ns;
	double long_wait_ns; /* the part of `total` that is sure to be in long waits */
	uint64_t long_waits, longest_wait_ns;
	struct histogram ended_waits; /* the long ones that were not in exact calls */
	stack_waits longest;
	bool has_missed_calls; /* from before the interval, so it is not exact even if its probes
				  were */
	/* As `children`, for what stacks do not show and windows do. */
	struct slot_estimates timed_children;
	ARRAY(struct caller_time) callers;
	ARRAY(struct tally *) tallies; /* one for each key */
	/* The share that is taken off the children, so that they fit in the self. */
	double children_excess[SLOT_LIMIT];
};

struct process_attribution {
	struct slot_sums outside, truncated;
	struct polls polls;
	double truncated_parked_ns;
	double long_wait_ns; /* outside all regions that stacks can tell */
};

/* Fill in the first three fields. */
struct attributions {
	const struct result_inputs *inputs;
	struct deltas *deltas;
	const struct process_facts *processes; /* one for each aggregate, as is `of_processes` */

	struct scalings scalings;
	struct process_attribution *of_processes;
	ARRAY(struct attribution) all; /* for each that has a tally */
	struct lookup index;
};

/* Adds empty tallies to the deltas for what only stacks have seen. */
int attributions_find(struct attributions *attributions);
void attributions_free(struct attributions *attributions);

/* NULL if it has none. */
struct attribution *attributions_lookup(const struct attributions *attributions, size_t aggregate,
					const struct region *region);

/*
 * A process's totals are exact, so its sampled stacks are scaled to them. Processes with too few
 * samples of their own are scaled together.
 */
#pragma once

#include "events/estimates.h"
#include "results/results.h"

struct scaling {
	struct slot_scaling {
		double total;		 /* counted while stacks were taken */
		struct slot_sum sampled; /* by all paths */
		double switch_ns;	 /* what a path gets for each of its switches */
		double gain;		 /* what a path gets for each unit of its variance */
		double unexplained;	 /* counted, and in no stack */
	} of[SLOT_LIMIT];
	uint64_t cpu_samples;
};

struct scalings {
	struct scaling *own; /* for each aggregate of the deltas */
	struct scaling pool;
};

int scalings_find(const struct result_inputs *inputs, const struct deltas *deltas,
		  struct scalings *scalings);
void scalings_free(struct scalings *scalings);

bool scaling_is_pooled(const struct scalings *scalings, size_t aggregate);
const struct scaling *scaling_of(const struct scalings *scalings, size_t aggregate);

/* Scales a sum over some paths, and gives it its error. `slices` is as in struct stack_sums. */
struct slot_estimate scaling_apply(const struct slot_scaling *scaling, struct slot_sum sum,
				   unsigned slices);

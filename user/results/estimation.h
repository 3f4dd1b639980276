/* What stacks and windows show of one region in one process, before it is divided among keys. */
#pragma once

#include "results/attribution.h"

/* What all keys of an attribution share. */
struct estimation {
	const struct attributions *attributions;
	const struct attribution *attribution;
	const struct process_facts *process;
	uint64_t slots; /* a bit for each that stacks give */
	struct slot_estimates total, self, children;
	/* Of all keys' calls in windows, for each call; and the sums of the keys' weights. */
	struct slot_estimates mean, weights;
	double exact_self_ns, other_calls;
};

/* Call it for every attribution before any begins. */
void estimation_charge_callers(const struct attributions *attributions,
			       const struct attribution *attribution);

/* Whether the rows need more than their observed figures. */
bool estimation_begin(const struct attributions *attributions,
		      const struct attribution *attribution, struct estimation *estimation);

static inline const struct result_inputs *inputs_of(const struct estimation *estimation)
{
	return estimation->attributions->inputs;
}

/* A key's weight is what its calls would have used. One with few timed calls is like the others. */
struct slot_estimates estimation_weigh_key(const struct estimation *estimation,
					   const struct tally *tally);

/* What a process used outside all regions, by its stacks alone. NULL without memory. */
struct count *estimation_of_outside(const struct attributions *attributions, size_t aggregate);

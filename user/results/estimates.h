/*
 * The best figures of a row that is not exact: its exact calls, plus what stacks show of the rest.
 * What stacks cannot show is scaled up from the calls in windows.
 */
#pragma once

#include "results/attribution.h"

/* With more of its work or its calls unaccounted for, a figure is only a lower bound. */
static constexpr double MISSED_MOST = 0.15;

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

/* Whether stacks show anything that goes to this tally. */
bool estimation_has_rest(const struct estimation *estimation, const struct tally *tally);

/* Fills in `estimated`. The row has its observed figures. */
int estimation_fill(const struct estimation *estimation, const struct tally *tally,
		    struct region_row *row);

/* What a process used outside all regions, by its stacks alone. NULL without memory. */
struct count *estimation_of_outside(const struct attributions *attributions, size_t aggregate);

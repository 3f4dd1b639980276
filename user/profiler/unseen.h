/*
 * resident-growth while the budget pauses its hooks: scales the pages of each slice of time up to
 * the time that it stands for, with an error. It needs no kernel.
 */
#pragma once

#include "base/array.h"

#include <stdint.h>

/* The slices that stood for more than themselves, with or without faults. */
struct slicing {
	double count, weights, pairs; /* sums of 1, of w and of w (w - 1) */
	double seen_faults;	      /* in any slice */
	double unseen_faults;	      /* that those stand for besides */
};

static inline void slicing_add(struct slicing *slicing, double weight)
{
	slicing->count += weight > 1;
	slicing->weights += weight > 1 ? weight : 0;
	slicing->pairs += weight * (weight - 1);
}

/* Resident pages that an owner brought in during one of those slices. */
struct sliced_pages {
	uint32_t owner;
	uint16_t slice, weight;
	double pages;
};

struct owner_estimate {
	double pages, variance;
};

/* What the kernel has counted in the whole time. Either may be NAN. */
struct growth_totals {
	double faults;
	double pages; /* by which resident memory has grown, less what has been seen with no owner
		       */
};

/*
 * Adds what was not seen to each owner's estimate. The variances of any owners may be summed.
 * Sorts `sliced`. Returns the pages of `totals` that are left over.
 */
double unseen_add(const struct slicing *slicing, struct growth_totals totals,
		  struct sliced_pages *sliced, size_t sliced_count, struct owner_estimate *owners,
		  size_t owner_count);

/* The mean and variance of repeated measurements. A zeroed spread has none. */
#pragma once

#include <stddef.h>

struct spread {
	size_t count;
	double mean, squares; /* `squares` sums the squared distances from the mean */
};

void spread_add(struct spread *spread, double value);
void spread_add_zeros(struct spread *spread, size_t zeros);

/* The sample's standard deviation. Needs two values. */
double spread_deviation(const struct spread *spread);

/* Whether the means differ by Welch's t-test, two-sided, at 95%. Each needs two values. */
bool spreads_differ(const struct spread *a, const struct spread *b);

#include "model/spread.h"

#include "base/array.h"

#include <math.h>

void spread_add(struct spread *spread, double value)
{
	double distance = value - spread->mean;

	spread->mean += distance / (double)++spread->count;
	spread->squares += distance * (value - spread->mean);
}

void spread_add_zeros(struct spread *spread, size_t zeros)
{
	double share_before;

	if (!zeros)
		return;
	share_before = (double)spread->count / (double)(spread->count + zeros);
	spread->squares += spread->mean * spread->mean * share_before * (double)zeros;
	spread->mean *= share_before;
	spread->count += zeros;
}

double spread_deviation(const struct spread *spread)
{
	return sqrt(spread->squares / (double)(spread->count - 1));
}

/* Student's t at 97.5%. Past the table, a series in 1/freedom is within 1% of it. */
static double critical_t(double freedom)
{
	static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
	size_t whole = (size_t)fmax(freedom + 1e-9, 1);

	return whole <= LENGTH(table) ? table[whole - 1]
				      : 1.96 + 2.372 / freedom + 2.823 / (freedom * freedom);
}

static double variance_of_mean(const struct spread *spread)
{
	return spread->squares / (double)(spread->count - 1) / (double)spread->count;
}

bool spreads_differ(const struct spread *a, const struct spread *b)
{
	double of_a = variance_of_mean(a), of_b = variance_of_mean(b), both = of_a + of_b;

	if (both <= 0)
		return a->mean != b->mean;
	return fabs(a->mean - b->mean) / sqrt(both) >
	       critical_t(both * both /
			  (of_a * of_a / (double)(a->count - 1) +
			   of_b * of_b / (double)(b->count - 1)));
}

#include "model/latency.h"

#include <math.h>

/* With fewer observed calls beyond it, a percentile could be anywhere in the tail. */
static constexpr double LEAST_CALLS_BEYOND = 5;
static constexpr double STANDARD_ERRORS = 1.96;
/*
 * A window's ends preempt or interrupt a call or two, and the probes stretch the others so that
 * more timers fall in them. So about one call is delayed for every 200 us that the probes take.
 */
static constexpr double DISTURBED_EVERY_NS = 200e3;
static constexpr double DISTURBANCE_MOST_NS = 100e3;
static constexpr double DISTURBED_SHARE_MOST = 0.1;

/* What the observed calls say of a rank among the weighted ones. */
struct support {
	double calls_beyond;
	double variance; /* of the share of all calls that lie below the latency at that rank */
};

/* Of all completed calls, the share that the best histogram stands for. 1 if that is not known. */
static double timed_share(const struct region_row *row)
{
	const struct histogram weighted = region_best(row).latency;

	if (!row->completed)
		return region_has_mean(row) || row->untimed ? 0 : 1;
	if (isnan(region_coverage(row)))
		return region_is_barely_observed(row, 0) ? 0 : 1;
	return fmin((double)histogram_calls(&weighted) * region_coverage(row) /
			    (double)row->completed,
		    1);
}

bool region_lacks_latencies(const struct region_row *row)
{
	return timed_share(row) < 0.5;
}

/*
 * The calls of a bucket are taken to weigh the same. It adds no variance if all of its calls were
 * observed, or if it has only long waits.
 */
static struct support support_of(const struct region_row *row, const struct histogram *weighted,
				 double share)
{
	const struct histogram *observed = &row->latency;
	double timed = isnan(region_coverage(row)) ? 0 : timed_share(row);
	double all = (double)histogram_calls(weighted), passed = 0;
	struct support support = {};
	size_t next = 0;

	ARRAY_EACH(bucket, &weighted->buckets) {
		double weight = (double)bucket->count, calls, beyond;

		passed += weight;
		while (next < observed->buckets.count &&
		       observed->buckets.items[next].index < bucket->index)
			next++;
		if (next == observed->buckets.count ||
		    observed->buckets.items[next].index != bucket->index)
			continue;
		calls = (double)observed->buckets.items[next].count;
		beyond = fmin(fmax((passed - share * all) / weight, 0), 1);
		support.calls_beyond += calls * beyond;
		support.variance += (beyond * share * share + (1 - beyond) * pow(1 - share, 2)) *
				    pow(weight / all, 2) / calls *
				    fmax(1 - timed * calls / weight, 0);
	}
	return support;
}

static struct figure maximum(const struct region_row *row, const struct histogram *weighted)
{
	double timed = row->latency.buckets.count ? (double)row->latency.max_ns : NAN;
	double seen = fmax(weighted->buckets.count ? (double)weighted->max_ns : NAN,
			   row->longest_wait_ns ? (double)row->longest_wait_ns : NAN);

	if (!(timed >= seen))
		return (struct figure){.value = seen, .at_least = true};
	return (struct figure){.value = timed,
			       .at_least = region_is_estimated(row),
			       .bias = row->latency_error_ns,
			       .probes_bias = row->latency_error_ns};
}

/* How much of a percentile may be due to the calls that windows have pushed into the tail. */
static double disturbance_ns(const struct region_row *row, const struct histogram *weighted,
			     double share)
{
	double disturbed =
		fmin((double)row->subtracted_ns / (double)row->completed / DISTURBED_EVERY_NS,
		     DISTURBED_SHARE_MOST);

	if (histogram_calls(weighted) < 2 * row->completed)
		return 0;
	return fmin((double)(histogram_quantile(weighted, share) -
			     histogram_quantile(weighted, share * (1 - disturbed))),
		    DISTURBANCE_MOST_NS);
}

struct figure region_quantile(const struct region_row *row, double share)
{
	const struct histogram weighted = region_best(row).latency;
	struct figure figure = {.estimated = region_is_estimated(row),
				.bias = row->latency_error_ns,
				.probes_bias = row->latency_error_ns};
	struct support support;
	double reach, disturbed_ns;

	if (share >= 1)
		return maximum(row, &weighted);
	if (!row->latency.buckets.count)
		return (struct figure){.value = NAN};
	figure.value = (double)histogram_quantile(&weighted, share);
	if (!figure.estimated || !share)
		return figure;
	support = support_of(row, &weighted, share);
	if (round(support.calls_beyond) < LEAST_CALLS_BEYOND || region_lacks_latencies(row))
		return (struct figure){.value = NAN};
	reach = STANDARD_ERRORS * sqrt(support.variance);
	figure.noise = fmax((double)histogram_quantile(&weighted, share + reach) - figure.value,
			    figure.value - (double)histogram_quantile(&weighted, share - reach));
	disturbed_ns = disturbance_ns(row, &weighted, share);
	figure.value -= disturbed_ns;
	figure.bias += disturbed_ns;
	return figure;
}

bool region_is_too_short(const struct region_row *row)
{
	return row->latency.buckets.count &&
	       (double)histogram_quantile(&row->latency, 0.5) < row->latency_error_ns;
}

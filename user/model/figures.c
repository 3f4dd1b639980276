#include "model/figures.h"

#include <math.h>

struct count count_at(const struct count *counts, size_t event)
{
	return counts ? counts[event] : (struct count){.value = COUNT_UNKNOWN, .share = 1};
}

struct figure figure_of(struct count count)
{
	if (count.value == COUNT_UNKNOWN)
		return (struct figure){.value = NAN};
	return (struct figure){.value = (double)count.value, .estimated = count.share < 1};
}

double count_named(const struct snapshot *snapshot, const struct count *counts, const char *event)
{
	size_t index;

	return snapshot_find_event(snapshot, event, &index)
		       ? figure_of(count_at(counts, index)).value
		       : NAN;
}

void figure_add(struct figure *sum, struct figure figure)
{
	sum->value += figure.value;
	sum->estimated |= figure.estimated;
	sum->at_least |= figure.at_least;
}

struct figure figure_divide(struct figure numerator, struct figure denominator)
{
	return (struct figure){
		.value = denominator.value > 0 ? numerator.value / denominator.value : NAN,
		.estimated = numerator.estimated || denominator.estimated,
	};
}

/* The coverage, even if it is marked as too uncertain to show. 1 if there is not even a guess. */
static double best_guess_share(const struct coverage *coverage)
{
	return coverage->observed_work_ns && coverage->observed_work_ns < coverage->work_ns
		       ? (double)coverage->observed_work_ns / (double)coverage->work_ns
		       : 1;
}

static double share_of_work(const struct coverage *coverage)
{
	return coverage->unknown || (coverage->work_ns && !coverage->observed_work_ns)
		       ? NAN
		       : best_guess_share(coverage);
}

bool region_is_sampled(const struct region_row *row)
{
	return share_of_work(&row->coverage) < 1;
}

bool region_is_partial(const struct region_row *row)
{
	return share_of_work(&row->coverage) != 1;
}

/* The share that scales the row to a whole number of calls. With it, scaling keeps each mean. */
static double scaling_share(const struct region_row *row)
{
	double share = best_guess_share(&row->coverage), calls = (double)row->calls;

	return row->calls ? calls / round(calls / share) : share;
}

static uint64_t scale(const struct region_row *row, uint64_t observed)
{
	double scaled;

	if (observed == COUNT_UNKNOWN || best_guess_share(&row->coverage) == 1)
		return observed;
	scaled = round((double)observed / scaling_share(row));
	return scaled < 0x1p64 ? (uint64_t)scaled : COUNT_UNKNOWN;
}

double region_coverage(const struct region_row *row)
{
	/* For a merged row, use the stored fraction only if it reproduces the estimated calls. */
	if (region_is_sampled(row) && row->merged.total &&
	    row->merged.calls != scale(row, row->calls) && row->calls &&
	    row->calls < row->merged.calls)
		return (double)row->calls / (double)row->merged.calls;
	return share_of_work(&row->coverage);
}

uint64_t region_weight_calls(const struct region_row *row)
{
	return row->merged.total && region_is_partial(row) ? row->merged.calls
							   : scale(row, row->calls);
}

struct count region_weight(const struct region_row *row, bool of_self, size_t event)
{
	struct count count = count_at(of_self ? row->self : row->total, event);
	const struct count *merged = of_self ? row->merged.self : row->merged.total;

	if (merged && region_is_partial(row))
		return merged[event];
	count.value = scale(row, count.value);
	return count;
}

uint64_t region_estimated_calls(const struct region_row *row)
{
	return region_is_sampled(row) ? region_weight_calls(row) : row->calls;
}

struct count region_estimated_total(const struct region_row *row, size_t event)
{
	return region_is_sampled(row) ? region_weight(row, false, event)
				      : count_at(row->total, event);
}

struct count region_estimated_self(const struct region_row *row, size_t event)
{
	return region_is_sampled(row) ? region_weight(row, true, event)
				      : count_at(row->self, event);
}

struct figure region_figure(const struct region_row *row, struct count count)
{
	struct figure figure = figure_of(count);

	figure.estimated |= region_is_sampled(row);
	figure.at_least = isnan(region_coverage(row));
	return figure;
}

struct figure region_calls(const struct region_row *row)
{
	return region_figure(row, (struct count){.value = region_estimated_calls(row), .share = 1});
}

static bool is_weighted(const struct region_row *row)
{
	return row->merged.latency.buckets.count && region_is_partial(row);
}

const struct histogram *region_latency(const struct region_row *row)
{
	return is_weighted(row) ? &row->merged.latency : &row->latency;
}

const struct count *region_ratio_counts(const struct region_row *row)
{
	return is_weighted(row) ? row->merged.total : row->total;
}

/* A sampled row without weighted latencies was never merged, so its own coverage scales it. */
int region_add_latency(struct histogram *into, const struct region_row *row)
{
	if (is_weighted(row) || best_guess_share(&row->coverage) == 1)
		return histogram_merge(into, region_latency(row));
	return histogram_merge_scaled(into, &row->latency, scaling_share(row));
}

bool region_has_rough_weights(const struct region_row *row)
{
	return is_weighted(row) && !region_is_sampled(row);
}

struct figure region_quantile(const struct region_row *row, double share)
{
	const struct histogram *latency = region_latency(row);

	return (struct figure){
		.value = latency->buckets.count ? (double)histogram_quantile(latency, share) : NAN,
		.estimated = region_has_rough_weights(row)};
}

struct figure region_per_call(const struct region_row *row, size_t event)
{
	struct figure used = figure_of(count_at(row->total, event));
	double observed = used.value, calls = (double)row->completed;

	if (row->unfinished)
		used.value -= figure_of(row->unfinished[event]).value;
	if (used.value < 0) /* each of the two had the probes' cost taken out */
		used.value = 0;
	if (is_weighted(row) && observed > 0 && calls > 0) {
		used.value *= figure_of(count_at(row->merged.total, event)).value / observed;
		calls *= (double)histogram_calls(&row->merged.latency) /
			 (double)histogram_calls(&row->latency);
	}
	return figure_divide(used,
			     (struct figure){.value = calls,
					     .estimated = region_has_rough_weights(row) ||
							  (event && row->coverage.bursty_faults)});
}

double overhead_share(const struct overhead *overhead)
{
	return ((double)overhead->probes_ns + (double)overhead->hooks_ns +
		(double)overhead->tool_ns) /
	       (double)overhead->base_ns;
}

#include "model/figures.h"

#include "model/sum.h"

#include <float.h>
#include <math.h>

struct count count_at(const struct count *counts, size_t event)
{
	return counts ? counts[event] : (struct count){.value = COUNT_UNKNOWN, .share = 1};
}

void count_add(struct count *sum, struct count count)
{
	sum_add(&sum->value, count.value);
	sum->share = fmin(sum->share, count.share);
	sum->noise = fminf(hypotf(sum->noise, count.noise), FLT_MAX);
	sum->bias = fminf(sum->bias + count.bias, FLT_MAX);
	sum->unkeyed = fminf(sum->unkeyed + count.unkeyed, FLT_MAX);
	sum->at_least |= count.at_least;
	if (sum->value == COUNT_UNKNOWN)
		*sum = count_at(nullptr, 0);
}

struct figure figure_of(struct count count)
{
	if (count.value == COUNT_UNKNOWN)
		return (struct figure){.value = NAN};
	return (struct figure){(double)count.value, count.share < 1 || count.noise > 0,
			       count.at_least, count.noise, .bias = count.bias};
}

struct figure figure_of_observed(struct count count)
{
	struct figure figure = figure_of(count);

	figure.probes_bias = figure.bias;
	return figure;
}

double count_named(const struct snapshot *snapshot, const struct count *counts, const char *event)
{
	size_t index;

	return snapshot_find_event(snapshot, event, &index)
		       ? figure_of(count_at(counts, index)).value
		       : NAN;
}

double figure_error(struct figure figure)
{
	return hypot(figure.noise, figure.bias);
}

double figure_relative_error(struct figure figure)
{
	if (isnan(figure.value) || figure.at_least)
		return NAN;
	return figure_error(figure) / (figure.value ?: 1);
}

void figure_add(struct figure *sum, struct figure figure)
{
	sum->value += figure.value;
	sum->estimated |= figure.estimated;
	sum->at_least |= figure.at_least;
	sum->noise = hypot(sum->noise, figure.noise);
	sum->bias += figure.bias;
	sum->probes_bias += figure.probes_bias;
}

struct figure figure_scale(struct figure figure, double factor)
{
	figure.value *= factor;
	figure.noise *= factor;
	figure.bias *= factor;
	figure.probes_bias *= factor;
	return figure;
}

struct figure figure_divide(struct figure numerator, struct figure denominator)
{
	double quotient = numerator.value / denominator.value;

	if (!(denominator.value > 0) || denominator.at_least || isnan(quotient))
		return (struct figure){.value = NAN};
	return (struct figure){
		.value = quotient,
		.estimated = numerator.estimated || denominator.estimated,
		.at_least = numerator.at_least,
		.noise = hypot(numerator.noise, quotient * denominator.noise) / denominator.value,
		.bias = hypot(numerator.bias, quotient * denominator.bias) / denominator.value,
		.probes_bias = numerator.probes_bias / denominator.value,
	};
}

struct best_figures region_best(const struct region_row *row)
{
	struct best_figures best = row->estimated;

	if (!region_is_estimated(row))
		return (struct best_figures){
			{.value = row->calls, .share = 1}, row->total, row->self, row->latency};
	if (!best.latency.buckets.count)
		best.latency = row->latency;
	return best;
}

static struct figure best_figure(const struct region_row *row, struct count best,
				 struct count observed)
{
	struct figure figure = figure_of(best);

	figure.probes_bias = fmin(figure.bias, observed.bias);
	figure.estimated |= region_is_estimated(row) && figure.bias > 0;
	return figure;
}

struct figure region_calls(const struct region_row *row)
{
	return best_figure(row, region_best(row).calls, (struct count){});
}

struct figure region_total(const struct region_row *row, size_t event)
{
	return best_figure(row, count_at(region_best(row).total, event),
			   count_at(row->total, event));
}

struct figure region_self(const struct region_row *row, size_t event)
{
	return best_figure(row, count_at(region_best(row).self, event), count_at(row->self, event));
}

double region_coverage(const struct region_row *row)
{
	double share =
		figure_divide((struct figure){.value = (double)row->calls}, region_calls(row))
			.value;

	return !region_is_estimated(row) || share > 1 ? 1 : share;
}

struct figure region_shown_coverage(const struct region_row *row)
{
	return (struct figure){.value = figure_relative_error(region_calls(row)) >= 1
						? NAN
						: region_coverage(row)};
}

bool region_has_mean(const struct region_row *row)
{
	return row->completed ||
	       (region_is_estimated(row) && region_calls(row).value > (double)row->calls);
}

bool region_is_barely_observed(const struct region_row *row, size_t event)
{
	const struct histogram weighted = region_best(row).latency;
	double observed = figure_of(count_at(row->total, event)).value;

	return 2 * observed < region_total(row, event).value &&
	       (!observed || histogram_calls(&weighted) <= row->completed);
}

static struct figure observed_mean(const struct region_row *row, size_t event)
{
	struct figure used = figure_of_observed(count_at(row->total, event));

	if (row->unfinished)
		used.value -= figure_of(row->unfinished[event]).value;
	if (used.value < 0) /* each of the two had the probes' cost taken out */
		used.value = 0;
	if (region_is_barely_observed(row, event))
		return (struct figure){.value = NAN};
	/* Untimed calls make a bound of the total, and an estimate of the mean. */
	used.estimated |= region_is_estimated(row) || (used.at_least && row->untimed);
	used.at_least &= !row->untimed;
	return figure_divide(used, (struct figure){.value = (double)row->completed});
}

struct figure region_per_call(const struct region_row *row, size_t event)
{
	double outermost = (double)row->completed + (double)row->abandoned + (double)row->open +
			   (double)row->untimed;
	struct figure calls = region_calls(row), mean;

	if (!region_is_estimated(row) || !region_has_mean(row))
		return observed_mean(row, event);
	if (outermost < (double)row->calls) {
		/* Sampled recursion leaves no observed total, in its row or in any sum with it. */
		if (count_at(row->total, 0).value == COUNT_UNKNOWN)
			return (struct figure){.value = NAN};
		calls = figure_scale(calls, outermost / (double)row->calls);
	}
	mean = figure_divide(region_total(row, event), calls);
	return isnan(mean.value) || mean.at_least ? observed_mean(row, event) : mean;
}

static struct count *new_bounds(const struct snapshot *snapshot, const struct count *observed)
{
	struct count *bounds = snapshot_new_counts(snapshot);

	for (size_t i = 0; bounds && i < snapshot->events.count; i++) {
		bounds[i] = count_at(observed, i);
		bounds[i].at_least = bounds[i].value != COUNT_UNKNOWN;
	}
	return bounds;
}

int region_set_bounds(const struct snapshot *snapshot, struct region_row *row)
{
	row->estimated.calls = (struct count){.value = row->calls, .share = 1, .at_least = true};
	row->estimated.total = new_bounds(snapshot, row->total);
	row->estimated.self = new_bounds(snapshot, row->self);
	return row->estimated.total && row->estimated.self ? 0 : -ENOMEM;
}

double overhead_share(const struct overhead *overhead)
{
	return ((double)overhead->probes_ns + (double)overhead->hooks_ns +
		(double)overhead->tool_ns) /
	       (double)overhead->base_ns;
}

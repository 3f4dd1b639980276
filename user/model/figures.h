/* What is worked out from a row's stored numbers: coverage, estimates, figures for each call. */
#pragma once

#include "model/snapshot.h"

/* A number to show, and how far it can be trusted. */
struct figure {
	double value;	/* NAN if unknown */
	bool estimated; /* scaled up by coverage, or by a counter's share of the time */
	bool at_least;	/* an unknown share of the calls is missing from it */
};

/* Unknown if `counts` is NULL. */
struct count count_at(const struct count *counts, size_t event);
struct figure figure_of(struct count count);

/* The event's value among `counts`; NAN if it was not measured. */
double count_named(const struct snapshot *snapshot, const struct count *counts, const char *event);

/* Adds to a sum, which is then an estimate or a bound if either was. */
void figure_add(struct figure *sum, struct figure figure);

/* `numerator` over `denominator`; unknown if either is, or if the denominator is 0. */
struct figure figure_divide(struct figure numerator, struct figure denominator);

/* The share that was observed, or NAN. For a merged row: its calls over its estimated calls. */
double region_coverage(const struct region_row *row);

/* Whether the row's coverage is known and less than 1. */
bool region_is_sampled(const struct region_row *row);

/* Whether it is less than 1, or unknown. */
bool region_is_partial(const struct region_row *row);

/*
 * The row's weight in a merge: its observed counts, scaled up by its coverage even if that is too
 * uncertain to show.
 */
uint64_t region_weight_calls(const struct region_row *row);
struct count region_weight(const struct region_row *row, bool of_self, size_t event);

/* Stored numbers, scaled up if the row is sampled. A merged row gives the sum of its rows'. */
uint64_t region_estimated_calls(const struct region_row *row);
struct count region_estimated_total(const struct region_row *row, size_t event);
struct count region_estimated_self(const struct region_row *row, size_t event);

/* Marks one of those counts as an estimate, or as a bound if the coverage is unknown. */
struct figure region_figure(const struct region_row *row, struct count count);
struct figure region_calls(const struct region_row *row);

/*
 * The input for percentiles and ratios. When rows of different coverage were merged, each is
 * weighted by its estimated calls and not by its observed ones.
 */
const struct histogram *region_latency(const struct region_row *row);
const struct count *region_ratio_counts(const struct region_row *row);

/* Merges the latencies that all of the row's calls would have had. */
int region_add_latency(struct histogram *into, const struct region_row *row);

/* Whether those weights are only guesses, which makes the figures for each call estimates. */
bool region_has_rough_weights(const struct region_row *row);

/* The latency below which `share` of the completed calls lie; unknown if there are none. */
struct figure region_quantile(const struct region_row *row, double share);

/* The mean over completed calls, without what open calls had used. */
struct figure region_per_call(const struct region_row *row, size_t event);

/* All that was spent, over the base, which must not be 0. */
double overhead_share(const struct overhead *overhead);

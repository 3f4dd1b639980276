/* Numbers with their errors, and a region's best figures. */
#pragma once

#include "model/snapshot.h"

/* A number to show, and how far it can be trusted. */
struct figure {
	double value;	    /* NAN if unknown */
	bool estimated;	    /* from samples, or scaled up by a counter's share of the time */
	bool at_least;	    /* an unknown part is missing from it */
	double noise, bias; /* as in struct count */
	double probes_bias; /* the part of `bias` that probes cause, which is alike from run to run
			     */
};

/* Unknown if `counts` is NULL. */
struct count count_at(const struct count *counts, size_t event);

/* Noise adds in quadrature, and bias adds up. A sum with an unknown part is unknown. */
void count_add(struct count *sum, struct count count);

struct figure figure_of(struct count count);

/* Of a count that was observed, so that the probes cause its bias. */
struct figure figure_of_observed(struct count count);

/* The event's value among `counts`; NAN if it was not measured. */
double count_named(const struct snapshot *snapshot, const struct count *counts, const char *event);

/* Half of the 95% interval. */
double figure_error(struct figure figure);

/* The same as a share of the figure, where 0 counts as 1. NAN for an unknown or a bound. */
double figure_relative_error(struct figure figure);

/* As count_add. */
void figure_add(struct figure *sum, struct figure figure);
struct figure figure_scale(struct figure figure, double factor);

/* Unknown if either is, or if the denominator is 0 or a bound. The two errors are independent. */
struct figure figure_divide(struct figure numerator, struct figure denominator);

/* Whether its observed figures are not the best. */
static inline bool region_is_estimated(const struct region_row *row)
{
	return row->estimated.total;
}

/* Borrows the row's estimates, or its observed figures if those are the best. */
struct best_figures region_best(const struct region_row *row);

struct figure region_calls(const struct region_row *row);
struct figure region_total(const struct region_row *row, size_t event);
struct figure region_self(const struct region_row *row, size_t event);

/* Observed calls over estimated calls; NAN if those have no estimate. */
double region_coverage(const struct region_row *row);

/* The same where it stands with no error: unknown if that of the calls exceeds them. */
struct figure region_shown_coverage(const struct region_row *row);

/* Whether any call is known to have ended, so that a mean applies. */
bool region_has_mean(const struct region_row *row);

/*
 * Whether the observed calls tell too little of the others: they had none of the event's total, or
 * under half with no window that makes them a sample.
 */
bool region_is_barely_observed(const struct region_row *row, size_t event);

/*
 * The mean of the outermost calls. Where there are only bounds, that of the observed ones. Unknown
 * if recursion was sampled, since a window cannot tell which calls are the outermost.
 */
struct figure region_per_call(const struct region_row *row, size_t event);

/* Makes the observed figures of a row with no estimate its lower bounds. 0 or -ENOMEM. */
int region_set_bounds(const struct snapshot *snapshot, struct region_row *row);

/* All that was spent, over the base, which must not be 0. */
double overhead_share(const struct overhead *overhead);

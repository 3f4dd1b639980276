#include "model/comparison.h"

#include "base/near.h"

#include <math.h>
#include <string.h>

static const struct own_measure {
	const char *name;
	enum unit unit;
	double quantile; /* 0 for the calls */
} own_measures[] = {{"calls", UNIT_COUNT, 0}, {"p50", UNIT_NS, 0.5}, {"p99", UNIT_NS, 0.99}};

static const struct own_measure *own_measure(const char *name)
{
	for (size_t i = 0; i < LENGTH(own_measures); i++)
		if (!strcmp(own_measures[i].name, name))
			return &own_measures[i];
	return nullptr;
}

/* `region` is NULL for the whole target. */
static struct quantity quantity_of(const char *region, const char *measure)
{
	const struct own_measure *own = own_measure(measure);

	if (region && own)
		return (struct quantity){region, own->quantile ? QUANTITY_QUANTILE : QUANTITY_CALLS,
					 .quantile = own->quantile};
	return (struct quantity){region, region ? QUANTITY_PER_CALL : QUANTITY_TOTAL,
				 .event = measure};
}

/* Over all runs together; what adds up is given for one run. */
static struct figure measure_of(const struct runs *runs, const char *region, const char *measure)
{
	struct quantity quantity = quantity_of(region, measure);
	struct figure figure = run_figure(&runs->all, &quantity);

	if (!quantity_adds_up(&quantity))
		return figure;
	return figure_divide(figure, (struct figure){.value = (double)runs->each.count});
}

/* Each is shown as an upper limit, so that neither is known to be the greater. */
static bool are_too_short(struct figure before, struct figure after)
{
	return before.value < before.probes_bias && after.value < after.probes_bias;
}

/* The probes' bias cancels as far as it is the same on both sides. Any other doubt does not. */
static bool is_within_errors(struct figure before, struct figure after, double noise)
{
	double doubt = hypot(before.bias - before.probes_bias, after.bias - after.probes_bias);
	double error = hypot(noise, doubt) + fabs(after.probes_bias - before.probes_bias);

	if (!figure_error(before) && !figure_error(after))
		return false;
	return fabs(after.value - before.value) <= error || are_too_short(before, after);
}

static int add_change(const struct comparison *comparison, struct compared *row,
		      const char *measure, enum unit unit)
{
	const struct runs *before = comparison->before, *after = comparison->after;
	struct quantity quantity = quantity_of(row->name, measure);
	struct spread earlier = runs_repeated(before, &quantity).spread;
	struct spread later = runs_repeated(after, &quantity).spread;
	struct change change = {
		.measure = measure,
		.is_event = quantity.event,
		.unit = unit,
		.before = measure_of(before, row->name, measure),
		.after = measure_of(after, row->name, measure),
	};
	bool has_repeats = earlier.count >= LEAST_REPEATS && later.count >= LEAST_REPEATS;
	/* The spread of the runs has the noise in it. */
	double noise = has_repeats ? 0 : hypot(change.before.noise, change.after.noise);

	if (change.before.at_least || change.after.at_least)
		change.share = NAN;
	else if (change.before.value != change.after.value)
		change.share = (change.after.value - change.before.value) / change.before.value;
	if (!isnan(change.share) && is_within_errors(change.before, change.after, noise))
		change.significance = SIGNIFICANCE_NOISE;
	else if (!isnan(change.share) && has_repeats)
		change.significance =
			spreads_differ(&earlier, &later) ? SIGNIFICANCE_REAL : SIGNIFICANCE_NOISE;
	return ARRAY_ADD(&row->changes, change);
}

static bool has_event(const struct runs *runs, const char *name)
{
	const struct snapshot *sum = &runs->all.merger.sum;
	size_t index;

	return snapshot_find_event(sum, name, &index) && !sum->events.items[index].reason;
}

static double wall_ns(const struct runs *runs, const char *region, const struct runs *calls_from)
{
	double ns = measure_of(runs, region, "wall-time").value *
		    measure_of(calls_from, region, "calls").value;

	return isnan(ns) ? 0 : ns;
}

static int add_row(struct comparison *comparison, const char *name, enum presence presence)
{
	const struct runs *before = comparison->before, *after = comparison->after;
	const struct runs *latest = presence == PRESENT_BEFORE ? before : after;
	struct compared *row = ARRAY_PUSH(&comparison->rows);
	int status = 0;

	if (!row)
		return -ENOMEM;
	*row = (struct compared){.name = name, .presence = presence};
	row->moved_ns =
		name ? fabs(wall_ns(after, name, latest) - wall_ns(before, name, latest)) : -1;
	for (size_t i = 0; name && i < LENGTH(own_measures); i++)
		status = status
				 ?: add_change(comparison, row, own_measures[i].name,
					       own_measures[i].unit);
	ARRAY_EACH(event, &after->all.merger.sum.events)
		if (!event->reason && has_event(before, event->name))
			status = status ?: add_change(comparison, row, event->name, event->unit);
	return status;
}

static int check_measure(const struct runs *runs, const char *side, const char *measure,
			 struct error *error)
{
	const struct snapshot *sum = &runs->all.merger.sum;
	struct near_names near = {.wanted = measure};
	char advice[sizeof(near.best) + 64];
	size_t index;

	if (own_measure(measure) || has_event(runs, measure))
		return 0;
	if (snapshot_find_event(sum, measure, &index))
		return error_set(error, -ENODATA, "cannot check %s: it was unavailable %s: %s",
				 measure, side, sum->events.items[index].reason);
	ARRAY_EACH(event, &sum->events)
		near_offer(&near, event->name);
	return error_set(error, -ENODATA, "cannot check %s: it was not measured %s%s", measure,
			 side, near_advice(&near, advice, sizeof(advice)));
}

/* A region that is open throughout, as main is, has no calls. One that only stacks saw may have. */
static bool may_have_calls(const struct region_row *row)
{
	return region_has_mean(row) ||
	       (!row->calls && isnan(figure_relative_error(region_calls(row))));
}

static bool is_limited(const struct comparison *comparison, const struct compared *row)
{
	if (!row->name)
		return comparison->rows.count == 1;
	return row->presence == PRESENT_IN_BOTH &&
	       (may_have_calls(run_find(&comparison->before->all, row->name)) ||
		may_have_calls(run_find(&comparison->after->all, row->name)));
}

static int apply_limit(struct comparison *comparison, const struct limit *limit,
		       struct error *error)
{
	bool checked = false;

	ARRAY_EACH(row, &comparison->rows) {
		ARRAY_EACH(change, &row->changes) {
			if (strcmp(change->measure, limit->measure) != 0 ||
			    !is_limited(comparison, row))
				continue;
			if (isnan(change->share))
				return error_set(
					error, -ENODATA, "cannot check %s: it is unknown for %s %s",
					limit->measure, row->name ?: "the target",
					isnan(change->before.value) || change->before.at_least
						? "before"
						: "after");
			checked = true;
			if (change->limit && change->limit->share <= limit->share)
				continue;
			change->limit = limit;
			/* A rise of just the limit must not cross it by rounding. */
			change->crossed = change->share > limit->share * (1 + 1e-12) &&
					  change->significance != SIGNIFICANCE_NOISE;
			comparison->crossed_count += change->crossed && !row->crossed;
			row->crossed |= change->crossed;
		}
	}
	return checked ? 0
		       : error_set(
				 error, -ENODATA,
				 "cannot check %s: no region completed a call both before and after",
				 limit->measure);
}

static int compare_rows(const void *left, const void *right)
{
	const struct compared *a = left, *b = right;

	return COMPARE(b->crossed, a->crossed) ?: COMPARE(b->moved_ns, a->moved_ns) ?: optional_compare(a->name, b->name);
}

int comparison_make(const struct runs *before, const struct runs *after, const struct limit *limits,
		    size_t limit_count, struct comparison *comparison, struct error *error)
{
	int status;

	*comparison =
		(struct comparison){.before = before, .after = after, .limit_count = limit_count};
	if (!before->all.merger.sum.simulated != !after->all.merger.sum.simulated)
		return merger_explain(-EMEDIUMTYPE, error);
	status = add_row(comparison, nullptr, PRESENT_IN_BOTH);
	ARRAY_EACH(row, &after->all.merger.sum.regions)
		status = status
				 ?: add_row(comparison, row->name,
					    run_find(&before->all, row->name) ? PRESENT_IN_BOTH
									      : PRESENT_AFTER);
	ARRAY_EACH(row, &before->all.merger.sum.regions)
		if (!run_find(&after->all, row->name))
			status = status ?: add_row(comparison, row->name, PRESENT_BEFORE);
	for (size_t i = 0; !status && i < limit_count; i++)
		status = check_measure(before, "before", limits[i].measure, error)
			?: check_measure(after, "after", limits[i].measure, error)
			?: apply_limit(comparison, &limits[i], error);
	ARRAY_SORT(&comparison->rows, compare_rows);
	return status;
}

void comparison_free(struct comparison *comparison)
{
	ARRAY_EACH(row, &comparison->rows)
		ARRAY_FREE(&row->changes);
	ARRAY_FREE(&comparison->rows);
}

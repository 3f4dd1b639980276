#include "model/sampling.h"

#include "base/numbers.h"
#include "bpf/buckets.h"

#include <math.h>
#include <string.h>

enum {
	BYTES_OF_A_READ = 4096
};

/* The relative standard error of a Poisson count. Counts below 4 are treated as 4. */
static double error_of_count(double count)
{
	return 1 / sqrt(fmax(count, 4));
}

/* The relative standard error of the summed latency of the shortest calls that add up to `ns`. */
static double error_of_time(const struct histogram *latency, double ns)
{
	double calls = 0, sum = 0, squares = 0;

	ARRAY_EACH(bucket, &latency->buckets) {
		double each =
			(double)(bucket_floor(bucket->index) + bucket_floor(bucket->index + 1)) / 2;
		double taken = (double)bucket->count;

		if (sum >= ns)
			break;
		calls += taken;
		sum += taken * each;
		squares += taken * each * each;
	}
	return sum > 0 ? sqrt(fmax(squares - sum * sum / calls, 0)) / sum : error_of_count(0);
}

/* How many faults or context switches a time such as fault-time or off-cpu-time is made of. */
static double occurrences_of(const struct snapshot *snapshot, const struct count *counts,
			     const char *event)
{
	if (!strcmp(event, "fault-time"))
		return fmax(count_named(snapshot, counts, "minor-faults"),
			    count_named(snapshot, counts, "page-faults"));
	return fmax(count_named(snapshot, counts, "context-switches"),
		    count_named(snapshot, counts, "voluntary-switches") +
			    count_named(snapshot, counts, "involuntary-switches"));
}

static double error_of(const struct snapshot *snapshot, const struct region_row *row,
		       const struct count *observed, size_t event)
{
	const struct event_info *info = &snapshot->events.items[event];
	double amount = figure_of(count_at(observed, event)).value, occurrences;

	if (info->unit == UNIT_BYTES)
		return error_of_count(amount / BYTES_OF_A_READ);
	if (info->unit == UNIT_COUNT && !info->meaning)
		return error_of_count(amount);
	if (!event)
		return error_of_time(&row->latency, INFINITY);
	/* Hardware events vary from call to call as CPU time does. */
	if (info->meaning || !strcmp(info->name, "cpu-time"))
		return fmax(error_of_count(amount),
			    error_of_time(&row->latency,
					  count_named(snapshot, row->total, "cpu-time")));
	occurrences = occurrences_of(snapshot, observed, info->name);
	return fmax(error_of_count(isnan(occurrences) ? 0 : occurrences),
		    error_of_time(&row->latency, INFINITY));
}

bool sampling_suffices(const struct snapshot *snapshot, const struct region_row *row,
		       const struct count *observed, size_t event)
{
	double unobserved = 1 - region_coverage(row);

	return !row->coverage.skewed &&
	       !(row->coverage.bursty_faults && snapshot->events.items[event].is_page_fault) &&
	       2 * unobserved * error_of(snapshot, row, observed, event) <= TOLERANCE;
}

static struct figure estimate_or_bound(const struct snapshot *snapshot,
				       const struct region_row *row, const struct count *observed,
				       struct count estimated, size_t event)
{
	struct figure bound = figure_of(count_at(observed, event));

	if (!region_is_sampled(row) || sampling_suffices(snapshot, row, observed, event))
		return region_figure(row, estimated);
	bound.at_least = true;
	return bound;
}

struct figure region_total(const struct snapshot *snapshot, const struct region_row *row,
			   size_t event)
{
	return estimate_or_bound(snapshot, row, row->total, region_estimated_total(row, event),
				 event);
}

struct figure region_self(const struct snapshot *snapshot, const struct region_row *row,
			  size_t event)
{
	return estimate_or_bound(snapshot, row, row->self, region_estimated_self(row, event),
				 event);
}

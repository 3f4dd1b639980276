#include "output/json/upgrade.h"

#include "base/cleanup.h"
#include "model/figures.h"

#include <math.h>
#include <string.h>

/* Release 0.1 scaled a figure only if that was within this share of the truth. */
static constexpr float CLAIMED_ERROR = 0.15F;
/* It called a region too short if its typical call took under this share of the probes' cost. */
static constexpr double RESOLUTION = 0.75;

static void add_timing_error(const struct snapshot *snapshot, struct region_row *row)
{
	double each_ns = RESOLUTION * (double)row->subtracted_ns / (double)row->completed;

	each_ns = fmax(each_ns, (double)histogram_quantile(&row->latency, 0.5) + 1);
	row->latency_error_ns = fmin(ceil(each_ns), INT32_MAX);
	for (size_t i = 0; i < snapshot->events.count; i++) {
		if (i && strcmp(snapshot->events.items[i].name, "cpu-time") != 0)
			continue;
		row->total[i].bias = (float)fmin(each_ns * (double)row->completed, 0x1p63);
		if (row->self)
			row->self[i].bias = row->total[i].bias;
	}
}

/* `saved` is NULL if the row had only a coverage. */
static void replace_bound(struct count *bound, const struct count *saved, double coverage)
{
	double scaled = round((double)bound->value / coverage);
	uint64_t value = saved ? saved->value : scaled < 0x1p64 ? (uint64_t)scaled : COUNT_UNKNOWN;

	if (value == COUNT_UNKNOWN || bound->value == COUNT_UNKNOWN)
		return;
	bound->value = value;
	bound->bias = hypotf(CLAIMED_ERROR * (float)value, (float)(bound->bias / coverage));
	bound->at_least = false;
}

static int add_estimates(const struct snapshot *snapshot, struct region_row *row, double coverage)
{
	struct best_figures *best = &row->estimated;
	AUTO_FREE struct count *total = TAKE(best->total), *self = TAKE(best->self);
	struct count calls = best->calls;
	int status = region_set_bounds(snapshot, row);

	if (status || !(coverage >= 0x1p-32))
		return status;
	replace_bound(&best->calls, total ? &calls : nullptr, coverage);
	for (size_t i = 0; i < snapshot->events.count; i++) {
		replace_bound(&best->total[i], total ? &total[i] : nullptr, coverage);
		replace_bound(&best->self[i], self ? &self[i] : nullptr, coverage);
	}
	coverage = region_coverage(row);
	/* Only a merged row has saved weights. In any other, each call stands for as many. */
	return !best->latency.buckets.count && coverage > 0 && coverage < 1
		       ? histogram_merge_scaled(&best->latency, &row->latency, coverage)
		       : 0;
}

int json_upgrade_region(const struct snapshot *snapshot, struct region_row *row, double coverage,
			bool too_short)
{
	if (too_short && row->completed && row->latency.buckets.count && !row->latency_error_ns)
		add_timing_error(snapshot, row);
	return coverage == 1 && !region_is_estimated(row) ? 0
							  : add_estimates(snapshot, row, coverage);
}

#include "results/figures.h"

#include "base/numbers.h"

#include <math.h>
#include <sys/param.h>

static double latency_error_ns(const struct region_row *row, const struct call_sums *sums,
			       struct counting counting)
{
	uint64_t finished[SLOT_LIMIT];

	if (!row->completed)
		return 0;
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		finished[slot] = excess(sums->total[slot], sums->unfinished[slot]);
	return ceil(probes_bias_ns(counting, finished) / (double)row->completed);
}

int figures_fill(struct region_row *row, const struct call_sums *sums, struct counting counting)
{
	row->total = event_counts(counting, sums->total);
	row->self = event_counts(counting, sums->self);
	row->unfinished = row->open ? event_counts(counting, sums->unfinished) : nullptr;
	row->subtracted_ns = MIN(sums->total[SLOT_PROBE], sums->total[SLOT_WALL]);
	row->latency_error_ns = latency_error_ns(row, sums, counting);
	return row->total && row->self && (!row->open || row->unfinished) ? 0 : -ENOMEM;
}

void figures_cap_self(struct region_row *row, size_t event_count)
{
	for (size_t i = 0; i < event_count; i++)
		if (row->self[i].value != COUNT_UNKNOWN)
			row->self[i].value = MIN(row->self[i].value, row->total[i].value);
}

void figures_take_away(struct count *outside, struct count self)
{
	if (self.value == COUNT_UNKNOWN)
		outside->value = COUNT_UNKNOWN;
	else if (outside->value != COUNT_UNKNOWN)
		outside->value = excess(outside->value, self.value);
	outside->share = MIN(outside->share, self.share);
}

/* What the budget has done in one interval, so far. */
#pragma once

#include "base/array.h"

#include <stdint.h>

/* A zeroed one is of a region that was never sampled. */
struct region_report {
	bool was_hot;
	bool has_waited; /* it was not probed for a while, and not because it was hot */
	bool has_rate;	 /* so `calls` has all its estimates; else its calls are a lower bound */
	uint64_t exact_until_ns; /* it was not sampled before this */
	uint64_t counted;	 /* calls at whose entry nothing more was done */
	bool has_ever_counted;	 /* in this interval or an earlier one */
};

/* The calls that are in no row, since they began between windows or were only counted. */
struct unseen_calls {
	uint64_t aggregate;
	uint32_t region, key;	   /* as in a row_key */
	double calls, noise, bias; /* as in struct count */
};

struct budget_report {
	uint64_t until_ns;
	ARRAY(struct region_report) regions; /* by index; later regions were never attached */
	ARRAY(struct unseen_calls) calls;
	ARRAY(uint32_t)
	exact_pids;		/* processes in which no region was sampled, though some were hot */
	unsigned dropped_hooks; /* a bit for each group that was, for any time */
	uint64_t setup_ns, hooks_ns;
};

static inline void budget_report_free(struct budget_report *report)
{
	ARRAY_FREE(&report->regions);
	ARRAY_FREE(&report->calls);
	ARRAY_FREE(&report->exact_pids);
}

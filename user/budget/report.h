/* What the budget has done in one interval, so far. */
#pragma once

#include "budget/sampling.h"

/* A zeroed one is of a region that was never sampled. */
struct region_report {
	bool was_hot, has_waited; /* as in struct sampling */
	struct observed sampled, exact;
	uint64_t exact_until_ns; /* it was not sampled before this */
};

struct budget_report {
	uint64_t until_ns;
	ARRAY(struct region_report) regions; /* by index; later regions were never attached */
	unsigned dropped_hooks;		     /* a bit for each group that was, for any time */
	uint64_t truncated_calls;	     /* that outlasted a window */
	uint64_t setup_ns, hooks_ns;
};

static inline void budget_report_free(struct budget_report *report)
{
	ARRAY_FREE(&report->regions);
}

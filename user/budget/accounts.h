/* What has been spent, and what is left. For the budget's own files. */
#pragma once

#include "budget/budget.h"

void accounts_start(struct budget *budget);

/* Takes in a new reading, and sets each region's `step`. */
void accounts_settle(struct budget *budget, const struct budget_reading *reading);

/* What the probes may cost for each ns, after the hooks and following, which cannot be sampled. */
double accounts_allowed_rate(const struct budget *budget);

/* A debt of up to this makes windows rarer, and a deeper one stops them. It grows with the run. */
double accounts_credit_ns(const struct budget *budget);

/* Rates are taken since the mark: the start of a surge, or else up to a second ago. */
void accounts_set_mark(struct budget *budget);
double accounts_marked_rate(const struct budget *budget, const struct budget_region *region);

/* Of the exact regions whose own rate is at most `ceiling`. */
double accounts_exact_rate(const struct budget *budget, double ceiling);

/* When windows open and close, and which regions they hold. For the budget's own files. */
#pragma once

#include "budget/budget.h"

void windows_start(struct budget *budget, uint64_t seed);

/* Makes an exact region a sampled one. `rate` is what it has lately cost for each ns. */
void windows_take_region(struct budget *budget, struct budget_region *region, double rate);

/* After the accounts are settled. */
void windows_step(struct budget *budget);

/* Brings the budget's `wake_ns` and `alarm_ns` forward as needed. */
void windows_plan_wake(struct budget *budget);

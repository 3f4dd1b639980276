/* Adds up the counts that the programs keep for each CPU. */
#pragma once

#include "kernel/kernel.h"

/* Fills in the running totals of the first `count` regions. They are kept only under a budget. */
void counts_of_regions(const struct kernel *kernel, struct region_counts *totals, size_t count);

struct cpu_totals counts_of_cpus(struct kernel *kernel);

/* Fails only without memory. */
int counts_of_returns(struct kernel *kernel, uint64_t return_address, struct awaited_returns *sum);

/* What the probes of spared processes have cost. Only under a budget. */
uint64_t counts_of_spared(const struct kernel *kernel);

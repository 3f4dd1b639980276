/* Sums the pages that are still resident, by the tally that brought each in. It needs no kernel. */
#pragma once

#include "base/array.h"
#include "bpf/page_owners.h"

#include <stdint.h>

struct owned_page {
	uint64_t number; /* its address over the page size */
	struct page_owner owner;
};

struct resident_sum {
	double pages;
	double faults, squares; /* the faults that brought them in, and the sum of sizes squared */
	uint32_t weight;
};

struct residency {
	ARRAY(struct resident_sum) by_tally; /* the first is for faults that got no stack */
};

/* Adds pages of one mapping, which are sorted. `pagemap` is as /proc/PID/pagemap. */
int residency_add(struct residency *residency, const struct owned_page *pages, size_t count,
		  uint64_t first_mapped, uint64_t end_mapped, int pagemap);
void residency_free(struct residency *residency);

/*
 * The pages without a stack have been counted exactly, so they are divided among the tallies by
 * how many others each of its pages stands for. This is the pages for each of those; 0 if there
 * are none.
 */
double residency_scale(const struct residency *residency);

struct resident_estimate {
	double pages, variance;
};

struct resident_estimate residency_estimate(const struct resident_sum *sum, double scale);

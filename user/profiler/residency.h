/* Sums the pages that are still resident, by the tally that brought each in. It needs no kernel. */
#pragma once

#include "base/array.h"
#include "bpf/page_owners.h"
#include "profiler/unseen.h"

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

/*
 * The pages whose faults got no stack are counted exactly. They are divided among the tallies, by
 * how many others each page of a tally stands for.
 */
struct stratum {
	ARRAY(struct resident_sum) by_tally; /* the first is for faults that got no stack */
	double others, variance; /* what all the tallies stand for; set by residency_finish */
};

/* One large fault says nothing of many small ones, so each kind is divided apart. */
struct residency {
	struct stratum small, large;
	ARRAY(struct sliced_pages) sliced; /* whose owners are tallies */
};

struct pagemap {
	int fd;		/* as /proc/PID/pagemap */
	uint32_t slice; /* the present one. Since any other, faults may have gone unseen. */
};

/* Adds pages of one mapping, which are sorted. */
int residency_add(struct residency *residency, const struct owned_page *pages, size_t count,
		  uint64_t first_mapped, uint64_t end_mapped, struct pagemap pagemap);
int residency_merge(struct residency *into, const struct residency *from);
void residency_free(struct residency *residency);

/* Call it after the last residency_add. Returns the pages that no tally stands for. */
double residency_finish(struct residency *residency);

struct resident_estimate {
	double pages, variance, faults;
};

struct resident_estimate residency_estimate(const struct residency *residency, uint32_t tally);

/* The entries of the BPF maps -> what each process and region has added since the last time. */
#pragma once

#include "base/lookup.h"
#include "base/visit.h"
#include "binaries/region.h"
#include "budget/report.h"
#include "results/figures.h"

struct aggregate_delta {
	uint64_t key;
	struct aggregate totals;
};

struct caller_calls {
	const struct region *region; /* NULL outside any */
	uint64_t calls;
	bool is_sampled;
};

/* One aggregate's calls of one region, with one key. */
struct tally {
	size_t aggregate; /* an index into the deltas' */
	const struct region *region;
	uint32_t key;
	uint64_t calls[OUTCOME_UNMATCHED_END + 1];
	struct call_sums sums;
	struct histogram latency; /* of the calls that were not in windows */
	struct {
		uint64_t calls, completed;
		bool is_recursive; /* so a window may have taken inner calls for outermost ones */
		struct call_sums sums;
		struct histogram latency;
	} sampled;			   /* the part that was */
	const struct unseen_calls *unseen; /* optional */
	bool needs_row;			   /* even if it has no calls */
	bool takes_rest;		   /* what stacks show, and no key explains */
	ARRAY(struct caller_calls) callers;
};

/* The entries that are still in the maps, as they were last read. A zeroed one is empty. */
struct map_memory {
	ARRAY(struct aggregate) aggregates;
	ARRAY(struct row) rows;
	struct lookup aggregate_index, row_index;
};

enum delta_scope {
	DELTAS_OF_ENDED, /* only the aggregates that have ended */
	DELTAS_OF_ALL,
	DELTAS_LAST, /* all, and nothing needs to be remembered */
};

/* Fill in the first four fields. */
struct deltas {
	enum delta_scope scope;
	struct map_memory *memory;
	const struct region_table *regions;
	pid_t own_pid; /* whose calls are calibration's */

	ARRAY(struct aggregate_delta) aggregates;
	ARRAY(struct tally) tallies;
	uint64_t evicted_calls; /* of regions that are gone */

	/* Private. */
	struct map_memory next_memory;
	struct lookup aggregate_index, tally_index;
};

/*
 * Visitors of the two maps, for all aggregates first and then all rows. Each has the entries of an
 * aggregate that has ended deleted.
 */
table_visitor deltas_visit_aggregate, deltas_visit_row;

/* Whether the row is one that these deltas take in. */
bool deltas_cover(const struct deltas *deltas, const struct row_key *key);

/* Takes a row in without remembering it, as for one that the caller has deleted. */
int deltas_add_row(struct deltas *deltas, const struct row_key *key, const struct row *row);

/* Call it after the visits. It brings `memory` up to date. */
void deltas_finish(struct deltas *deltas);

bool deltas_find_aggregate(const struct deltas *deltas, uint64_t key, size_t *index);

/* Adds an empty one if there is none. NULL without memory. Earlier ones may move. */
struct tally *deltas_find_tally(struct deltas *deltas, size_t aggregate,
				const struct region *region, uint32_t key);

bool tally_has_row(const struct tally *tally);
void deltas_free(struct deltas *deltas);
void map_memory_free(struct map_memory *memory);

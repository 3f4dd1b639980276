/* Reads the maps: what each aggregate and region has added since the last time, still in slots. */
#pragma once

#include "base/lookup.h"
#include "binaries/binaries.h"

struct harvested_aggregate {
	uint64_t key;
	struct aggregate totals;
};

struct caller_calls {
	uint32_t region; /* or NO_CALLER */
	uint64_t calls;
};

/* One aggregate's calls of one region, with one key. */
struct tally {
	size_t aggregate; /* an index into the harvest's */
	uint32_t region, key;
	bool is_sampled; /* the calls in windows; those that were all observed have a tally too */
	bool has_sampled_twin;
	uint64_t calls[OUTCOME_UNMATCHED_END + 1];
	uint64_t total[SLOT_LIMIT], self[SLOT_LIMIT], unfinished[SLOT_LIMIT], partly_sampled_ns;
	struct histogram latency;
	ARRAY(struct caller_calls) callers;
};

struct harvest {
	ARRAY(struct harvested_aggregate) aggregates;
	ARRAY(struct tally) tallies;
};

/* The entries that are still in the maps, as they were last read. A zeroed one is empty. */
struct harvest_memory {
	ARRAY(struct aggregate) aggregates;
	ARRAY(struct row) rows;
	struct lookup aggregate_index, row_index;
};

enum harvest_kind {
	HARVEST_BASELINE, /* all aggregates, and none of their rows */
	HARVEST_ENDED,	  /* only aggregates that have ended */
	HARVEST_ALL,
	HARVEST_LAST, /* all, and nothing needs to be remembered */
};

/* Aggregates that have ended are deleted from the maps, with their rows. */
int harvest_take(struct kernel *kernel, struct harvest_memory *memory, enum harvest_kind kind,
		 struct harvest *harvest);
bool tally_has_calls(const struct tally *tally);
void harvest_free(struct harvest *harvest);
void harvest_memory_free(struct harvest_memory *memory);

/* Reads the maps: what each owner and region has added since the last time, still in slots. */
#pragma once

#include "base/lookup.h"
#include "engine/catalog.h"

struct harvested_owner {
	uint64_t key;
	struct owner_totals totals;
};

struct caller_calls {
	uint32_t region; /* or NO_CALLER */
	uint64_t calls;
};

/* One owner's calls of one region, with one key. */
struct tally {
	size_t owner; /* an index into the harvest's */
	uint32_t region, key;
	bool is_sampled; /* the calls in windows; those that were all observed have a tally too */
	bool has_sampled_twin;
	uint64_t calls[OUTCOME_UNMATCHED_END + 1];
	uint64_t total[SLOT_LIMIT], self[SLOT_LIMIT], unfinished[SLOT_LIMIT], shaded_ns;
	struct histogram latency;
	ARRAY(struct caller_calls) callers;
};

struct harvest {
	ARRAY(struct harvested_owner) owners;
	ARRAY(struct tally) tallies;
};

/* The entries that are still in the maps, as they were last read. A zeroed one is empty. */
struct harvest_memory {
	ARRAY(struct owner_totals) owners;
	ARRAY(struct row) rows;
	struct lookup owner_index, row_index;
};

enum harvest_kind {
	HARVEST_BASELINE, /* all owners, and none of their rows */
	HARVEST_ENDED,	  /* only owners that have ended */
	HARVEST_ALL,
	HARVEST_LAST, /* all, and nothing needs to be remembered */
};

/* Owners that have ended are deleted from the maps, with their rows. */
int harvest_take(struct kernel *kernel, struct harvest_memory *memory, enum harvest_kind kind,
		 struct harvest *harvest);
bool tally_has_calls(const struct tally *tally);
void harvest_free(struct harvest *harvest);
void harvest_memory_free(struct harvest_memory *memory);

/* What top knows: the latest figures of each process and region, and their recent past. */
#pragma once

#include "base/lookup.h"
#include "top/measures.h"

enum {
	HISTORY_LENGTH = 24 /* intervals */
};

struct track {
	struct reading now;
	float history[HISTORY_LENGTH]; /* the oldest first; NAN where there was no figure, or a
					  bound */
};

struct entry {
	uint64_t id; /* from 1, never used twice */
	char *identity, *label;
	struct entry *process; /* of a region; NULL for a process */
	uint64_t seen_in;      /* the last interval that had its row */
	size_t region_count;   /* of a process */
	bool is_folded;	       /* of a process: its regions are hidden */
	bool is_wanted;	       /* by the view's filter */
	double weight;	       /* what the view sorts by */
	bool was_sampled;
	/* Since the entry appeared. */
	struct figure calls;
	struct histogram latency;
	struct track tracks[]; /* for each measure */
};

/* Zero it, but for `has_regions`. */
struct board {
	bool has_regions;
	struct snapshot latest;
	struct measures measures;
	ARRAY(struct entry *) entries; /* a process comes before its regions */
	struct lookup identities;
	uint64_t intervals, last_id;
	uint64_t lost; /* since the start */
};

/* Takes over the snapshot of an interval. Entries that have gone are freed. */
int board_update(struct board *board, struct snapshot *snapshot);
void board_free(struct board *board);

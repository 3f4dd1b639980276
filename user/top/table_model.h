/* top's table model: the latest figures of each process and region, and their history. */
#pragma once

#include "base/lookup.h"
#include "model/merger.h"
#include "top/measures.h"

enum {
	HISTORY_LENGTH = 24 /* intervals */
};

struct cell_history {
	struct measure_value now;
	float history[HISTORY_LENGTH]; /* oldest first; NAN for no figure or a bound */
};

struct table_entry {
	uint64_t id; /* from 1, never used twice */
	char *identity, *label;
	pid_t pid;		     /* of a process or thread */
	char *name;		     /* optional: of a program or cgroup, which has no PID */
	struct table_entry *process; /* of a region; NULL for a process */
	uint64_t seen_in;	     /* the last interval that had its row */
	size_t region_count;	     /* of a process */
	bool is_folded;		     /* of a process: its regions are hidden */
	bool passes_filter;	     /* set by view_arrange */
	double sort_value;	     /* what the view sorts by */
	bool was_sampled;
	struct merger so_far;	     /* has one row: a region's sum since it appeared */
	struct cell_history cells[]; /* for each measure */
};

/* Zero it, but for `has_regions`. */
struct table_model {
	bool has_regions;
	struct snapshot latest;
	struct measures measures;
	ARRAY(struct table_entry *) entries; /* a process comes before its regions */
	struct lookup identities;
	uint64_t intervals, last_id;
	uint64_t lost; /* since the start */
};

/* Takes over the snapshot of an interval. Entries that have gone are freed. */
int table_model_update(struct table_model *model, struct snapshot *snapshot);
void table_model_free(struct table_model *model);

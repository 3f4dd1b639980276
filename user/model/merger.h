/*
 * Sums rows, or whole snapshots, into a new snapshot, in linear time. The sum is associative:
 * unknown plus anything is unknown, and a merged row's best figures are the sums of its rows'.
 */
#pragma once

#include "base/error.h"
#include "base/lookup.h"
#include "model/snapshot.h"

/* Zero it, but for the settings. After a failure it can only be freed. */
struct merger {
	enum grouping by;
	bool without_keys;  /* rows that differ only in their key merge too */
	bool without_files; /* and so do those that differ only in their file */
	bool sequential;    /* the rows follow each other in time, so their elapsed times add up */

	struct snapshot sum; /* may be reordered once nothing more will be added */

	uint64_t snapshots;
	/* For each event of `sum`: its index in what is added, or SIZE_MAX. */
	ARRAY(size_t) sources;

	struct lookup processes, regions, slowest, messages;
};

/* Adds all of a snapshot: a further interval, run or host. */
int merger_add(struct merger *merger, const struct snapshot *from);

/* Adds only the process and region rows. */
int merger_add_rows(struct merger *merger, const struct snapshot *from);

/* Call before adding rows of `from`. An event that only one side has is unknown in the sum. */
int merger_begin(struct merger *merger, const struct snapshot *from);
int merger_add_process(struct merger *merger, const struct process_row *from);
int merger_add_region(struct merger *merger, const struct region_row *from);

/* Returns `status`, from one of the functions above, and describes it in `error`. */
int merger_explain(int status, struct error *error);

void merger_free(struct merger *merger);

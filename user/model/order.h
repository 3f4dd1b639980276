/* The order of a result's rows: largest first, unknown last, ties by name. */
#pragma once

#include "base/error.h"
#include "model/snapshot.h"

struct order {
	enum {
		ORDER_DEFAULT, /* regions by wall-time, processes by cpu-time */
		ORDER_EVENT,
		ORDER_CALLS,
		ORDER_NAME,
	} by;
	size_t event;
};

/*
 * Reads an event's name, "calls" or "name"; NULL gives the default order, as does a failure.
 * Needs only the snapshot's events, so that a run can check it before it starts.
 */
int order_parse(const struct snapshot *snapshot, const char *text, struct order *order,
		struct error *error);

/* Sorts processes, regions and the slowest calls. Regions go by their best figures. */
void order_apply(const struct order *order, struct snapshot *snapshot);

/* As order_apply would place two rows that have the snapshot's events. */
int order_compare_processes(const struct order *order, const struct snapshot *snapshot,
			    const struct process_row *a, const struct process_row *b);

/* Recorders -> a snapshot, as the tool would have made it. */
#pragma once

#include "lib/recorder.h"
#include "model/merger.h"

/* A process's totals when it began to be measured. */
struct origin {
	uint64_t started_unix_ns, wall_ns, cpu_ns;
	uint64_t usage[SLOT_LIMIT];
};

struct result {
	const struct event_set *events;
	struct origin origin;
	const struct recorder *first; /* optional: it has recorded since the origin */
	struct merger retired;	      /* the rows of the threads that have ended */
	uint64_t probe_ns;	      /* and what their markers took */
};

void result_start(struct result *result, const struct event_set *events);

/* Keeps what a thread has recorded, when it ends. */
int result_retire(struct result *result, const struct recorder *recorder);

/*
 * Sums the retired threads and the list `live`. `own` is the caller's recorder, or NULL. With
 * `counts_open`, calls that have not ended are in it too.
 */
int result_take(struct result *result, const struct recorder *live, const struct recorder *own,
		bool counts_open, struct snapshot *snapshot);

/* Builds snapshots from the maps. */
#pragma once

#include "engine/cgroup_names.h"
#include "governor/governor.h"
#include "results/deltas.h"

struct collector {
	const struct request *request;
	struct kernel *kernel;
	struct placement *placement;
	struct governor *governor;
	struct snapshot snapshot;   /* the next one, with the aggregates that have ended so far */
	uint64_t from_ns, until_ns; /* its span; it has no end until it is taken */
	uint32_t intervals;
	uint64_t drops[DROP_COUNT], skipped_hooks; /* as last reported */
	struct harvest_memory memory;
	ARRAY(struct key_value) keys; /* by ID */
	struct cgroup_names cgroups;
};

/* Fill in the fields above `snapshot` first. Whatever the targets have used so far is left out. */
int collector_start(struct collector *collector);
void collector_close(struct collector *collector);

/* Leaves this much time, and the tool's CPU time so far, out of the first snapshot. */
void collector_delay_start(struct collector *collector, uint64_t ns);

/* What the probes have cost the processes that are running, since they were first watched. */
int collector_probes_ns(struct collector *collector, uint64_t *ns);

/* Moves the aggregates that have ended out of the maps. */
int collector_drain(struct collector *collector);

/* Gives all since the last snapshot. The last one ends the measurement. */
int collector_take(struct collector *collector, bool is_last, struct snapshot *snapshot);

/* For the files that fill in the next snapshot. */
int collector_add_rows(struct collector *collector, struct harvest *harvest);
int collector_add_slowest(struct collector *collector);
int collector_name_key(struct collector *collector, uint32_t id, struct key *key);

/* A malloc'd figure for each event. Of a Go `region` only wall-time is known; it may be NULL. */
struct count *collector_counts(const struct collector *collector, const struct region *region,
			       const void *slots);

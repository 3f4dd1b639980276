/* Reads the maps, and has user/results turn them into snapshots. */
#pragma once

#include "engine/cgroup_names.h"
#include "engine/resident.h"
#include "placement/placement.h"
#include "profiler/profiler.h"
#include "results/results.h"

/* Fill in the fields above `snapshot`. */
struct collector {
	const struct request *request;
	const struct event_set *events;
	struct binaries *binaries;
	struct kernel *kernel;
	struct placement *placement;
	struct governor *governor;
	struct profiler *profiler;
	/* Called before stacks leave the maps, but for the end of an interval. */
	int (*before_stacks)(void *context, bool is_last);
	void *context;

	struct snapshot snapshot;	   /* the next one, with the processes that have ended */
	struct event_set *interval_events; /* without those that the budget has dropped in it */
	uint64_t from_ns;
	uint32_t intervals;
	uint32_t keys_made;				    /* before this interval */
	uint64_t drops[DROP_COUNT], skipped_hooks, tool_ns; /* as last reported */
	struct map_memory memory;
	struct split_keys keys;
	struct stack_sums stacks;
	struct region_waits waits;
	struct carried_children carried;
	struct cgroup_names cgroups;
	struct resident_sizes resident;
};

/* Starts the measurement. Whatever the targets have used so far is left out. */
int collector_start(struct collector *collector);
void collector_close(struct collector *collector);

/* Leaves this much time, and the tool's CPU time so far, out of the first snapshot. */
void collector_delay_start(struct collector *collector, uint64_t ns);

/* Call it each second. A cgroup may be gone before its last rows are made. */
int collector_tick(struct collector *collector);

/* Adds to the next snapshot. */
int collector_add_loss(struct collector *collector, const char *reason, uint64_t count);

/* Moves the processes that have ended, and the stacks, out of the maps. */
int collector_drain(struct collector *collector);

/*
 * For a service, whose intervals have no fixed length: whether many processes have ended, many
 * values of --split are new, or a dropped hook has returned, which counts only from the next.
 */
bool collector_should_end_interval(const struct collector *collector);

/* Gives all since the last snapshot. The last one ends the measurement, and detaches the probes. */
int collector_take(struct collector *collector, bool is_last, struct snapshot *snapshot);

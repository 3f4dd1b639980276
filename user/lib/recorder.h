/* One thread's open calls, and the sums of those that have ended. Only that thread writes here. */
#pragma once

#include "lib/meter.h"
#include "lib/regions.h"

enum {
	QUEUE_SIZE = 32,
	DEPTH_LIMIT = 1 << 17
};

/* A marker that is being passed. */
struct passing {
	const struct regionstat_mark_v1 *mark; /* NULL for a region that is named at run time */
	const char *name;
	uintptr_t stack_pointer; /* 0 if it says nothing */
	bool is_end;
};

struct call {
	struct region_sums *region;
	const void *site;
	uintptr_t stack_pointer;
	bool is_outermost;
	struct {
		uint64_t start, self;
	} slots[]; /* as many as the layout has */
};

/* What one marker adds to the time and to the counters. */
struct marker_cost {
	uint64_t slots[SLOT_LIMIT];
};

struct recorder {
	bool is_alive; /* false in a forked child, where all of this is zeroed */
	unsigned slot_count;
	struct marker_cost cost;
	uint64_t probe_ns;	       /* what all markers so far have taken */
	uint64_t last[SLOT_LIMIT];     /* the latest reading */
	uint64_t left_out[SLOT_LIMIT]; /* what the library itself has used */
	size_t depth, capacity, call_size;
	char *calls;
	struct regions regions;
	uint64_t dropped;
	/* Markers in signal handlers wait here while the one that they interrupted finishes. */
	volatile uintptr_t holder; /* that one's stack pointer, or 0 */
	volatile unsigned passed, queued, taken;
	struct waiting {
		struct passing passing;
		uint64_t reading[SLOT_LIMIT];
	} queue[QUEUE_SIZE];
	struct meter meter;
	struct arena arena;
	struct recorder *next; /* for its owner's list */
};

/* For the calling thread. NULL without memory. */
struct recorder *recorder_new(const struct event_set *events, const struct marker_cost *cost);
void recorder_free(struct recorder *recorder);

/* Spoils the recorder, which must have no cost. Also faults in the code that markers run. */
struct marker_cost recorder_calibrate(struct recorder *recorder);

/* Safe in a signal handler. -ENOENT for an end without its begin; else what was dropped and why. */
int recorder_pass(struct recorder *recorder, const struct passing *passing);

/* Brings the open calls up to this moment. */
void recorder_catch_up(struct recorder *recorder);

/* What the thread uses between these two belongs to no region. Signals must be blocked. */
void recorder_pause(struct recorder *recorder, uint64_t reading[SLOT_LIMIT]);
void recorder_resume(struct recorder *recorder, const uint64_t reading[SLOT_LIMIT]);

static inline struct call *recorder_call(const struct recorder *recorder, size_t depth)
{
	return (struct call *)(recorder->calls + depth * recorder->call_size);
}

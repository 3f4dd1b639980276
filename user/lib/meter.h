/* The calling thread's running totals, from what needs no privilege. */
#pragma once

#include "base/clock.h"
#include "events/events.h"
#include "lib/arena.h"
#include "lib/perf_group.h"

#include <sys/resource.h>

/* One of the layout's groups of counters, or the software events that stand for sources. */
struct meter_group {
	struct totals_mask serves;
	unsigned count;
	unsigned char slots[COUNTER_LIMIT], running; /* as in struct counter_slots */
	bool is_clock_ticks;			     /* made from rdtsc, since perf refused */
	bool is_broken;				     /* the program has closed it */
	struct perf_group on[CORE_TYPE_LIMIT];
};

struct meter {
	const struct slot_layout *layout;
	bool reads_usage, reads_cpu_clock;
	int schedstat_fd;
	unsigned group_count;
	struct meter_group *groups;
	struct totals_mask missing;
	int failure; /* the negative errno that explains them */
	uint64_t first_ns, first_ticks, first_cpu_ns, wall_ns, off_cpu_ns, ticks;
};

/* As event_set_parse, for what a thread can count of itself. */
int meter_parse_events(const char *list, struct event_set **events, struct error *error);

/* Fails only without memory. What it cannot open is in `missing`. */
int meter_open(struct meter *meter, const struct event_set *events, struct arena *arena);
void meter_close(struct meter *meter);

/* Makes the events in the meter's missing unavailable, and says why. */
void meter_drop_missing(const struct meter *meter, struct event_set *events);

/* For the meter's own files. */
static inline void meter_add_missing(struct meter *meter, struct totals_mask missing, int failure)
{
	meter->missing.sources |= missing.sources;
	meter->missing.counters |= missing.counters;
	meter->failure = failure;
}

void meter_start_clocks(struct meter *meter);

/* Fills all of the layout's slots, SLOT_PROBE with 0. Safe in a signal handler. */
void meter_read(struct meter *meter, uint64_t *slots);

extern const unsigned USAGE_SOURCES;

/* Fills the slots of the sources that getrusage has. */
void slots_from_usage(const struct slot_layout *layout, int who, uint64_t *slots);

/* Event text -> the running totals to keep, and totals -> each event's figure. No libbpf. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "bpf/slots.h"
#include "model/snapshot.h"

struct pmu_host;

struct event_options {
	const char *const *lists; /* each -e, in order; none gives the default set */
	size_t list_count;
	bool need_cpu_time;	     /* keep SOURCE_OFF_CPU even if no event asks for it */
	const struct pmu_host *host; /* optional: another host than this one */
};

struct event_set;

/*
 * Fails on a misspelt or malformed event, with near names. An event that this host lacks is
 * kept as unavailable, with the reason, and takes no slot.
 */
int event_set_parse(const struct event_options *options, struct event_set **result,
		    struct error *error);
void event_set_free(struct event_set *set);

const struct slot_layout *event_set_layout(const struct event_set *set);

/* Makes every event that needs `source` unavailable. The layout stays. `reason` is copied. */
int event_set_drop_source(struct event_set *set, enum source source, const char *reason);

/* As above, for every event that needs the layout's counter `counter`. */
int event_set_drop_counter(struct event_set *set, unsigned counter, const char *reason);

/*
 * Makes the counters interrupt this often each second. Their slots are then sums of periods, so
 * their figures are estimates, with a share of 0. Events that cannot be sampled get `reason`.
 */
void event_set_sample_counters(struct event_set *set, unsigned frequency, const char *reason);

/* Fills snapshot->events. */
int event_set_describe(const struct event_set *set, struct snapshot *snapshot);

/* How much each slot grows for each ns that a probe takes; from calibration. */
struct probe_rates {
	double per_ns[SLOT_LIMIT];
};

/*
 * Turns a difference of readings into a count for each event. The probes' cost (SLOT_PROBE) is
 * taken out of times and of counters that count kernel mode, never below zero. A multiplexed
 * counter is scaled; one that never counted is unknown, as is an unavailable event.
 */
void event_set_counts(const struct event_set *set, const uint64_t slots[SLOT_LIMIT],
		      const struct probe_rates *rates, struct count *counts);

/* User-mode instructions, if the set has them and they counted all the time; or COUNT_UNKNOWN. */
uint64_t event_set_instructions(const struct event_set *set, const uint64_t slots[SLOT_LIMIT]);

/*
 * Opens the layout's counters for everything on one CPU, grouped, with that CPU's own PMU.
 * fds[i] gets counter i's descriptor, or a negative errno. With `pinned`, groups never share
 * the PMU in turns, and one that does not fit gets -ENOSPC.
 */
void event_set_open_cpu(const struct event_set *set, int cpu, bool pinned, int fds[COUNTER_LIMIT]);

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
	bool may_hook_returns;	     /* count the uretprobes' trampolines, to take them out */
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

size_t event_set_count(const struct event_set *set);
const struct slot_layout *event_set_layout(const struct event_set *set);

/* NULL without memory. */
struct event_set *event_set_copy(const struct event_set *set);

/* Some of a thread's totals: a bit for each enum source, and for each of the layout's counters. */
struct totals_mask {
	unsigned sources, counters;
};

#define SOURCE_BIT(source) (1U << (source))

/* Makes every event that needs one of these unavailable. The layout stays. `reason` is copied. */
void event_set_drop(struct event_set *set, struct totals_mask missing, const char *reason);

/* The totals that are missing while the budget has dropped this group. */
struct totals_mask event_set_needing_hooks(const struct event_set *set, enum hook_group group);

/*
 * Light markers read no counters, so those interrupt instead: their slots are sums of periods, and
 * their figures are estimates, with a share of 0. What they cannot count becomes unavailable.
 */
void event_set_use_light_markers(struct event_set *set);

/* Fills snapshot->events. */
int event_set_describe(const struct event_set *set, struct snapshot *snapshot);

/* How much each slot grows; from calibration. */
struct probe_rates {
	double per_ns[SLOT_LIMIT]; /* that a probe takes */
	/* In a uretprobe's trampoline, before its reading and after it. */
	double per_trampoline_entry[SLOT_LIMIT], per_trampoline_exit[SLOT_LIMIT];
};

struct counting {
	const struct event_set *events;
	const struct probe_rates *rates; /* optional */
	struct totals_mask missing;
	bool is_of_process; /* whose waits are its own, wherever they began */
};

/* Half of the 95% interval that the probes give to the CPU time in a difference of readings. */
double probes_bias_ns(struct counting counting, const uint64_t slots[SLOT_LIMIT]);

/*
 * Turns a difference of readings into a malloc'd count for each event; NULL without memory. The
 * probes' cost (SLOT_PROBE) is taken out of times and of counters that count kernel mode, never
 * below zero, and gives them their bias. So is the trampolines' part of a user-mode counter. A
 * multiplexed counter is scaled. One that never counted is unknown, as is an event that is
 * unavailable or needs a missing total.
 */
struct count *event_counts(struct counting counting,
			   const void *slots); /* SLOT_LIMIT of 64 bits each */

/*
 * Opens the layout's counters for everything on one CPU, grouped, with that CPU's own PMU.
 * fds[i] gets counter i's descriptor, or a negative errno. With `pinned`, groups never share
 * the PMU in turns, and one that does not fit gets -ENOSPC.
 */
void event_set_open_cpu(const struct event_set *set, int cpu, bool pinned, int fds[COUNTER_LIMIT]);

/* Estimates of a thread's totals -> each event's figure, with its error. */
#pragma once

#include "events/events.h"

static constexpr double DEVIATIONS_AT_95 = 1.96;

struct slot_estimate {
	double value, variance;
	double bias; /* as in struct count */
	bool is_unknown, at_least;
};

/* One for each slot. That of SLOT_WALL is only the time on a CPU, without the probes' cost. */
struct slot_estimates {
	struct slot_estimate of[SLOT_LIMIT];
};

/* Adds a share of `part`, which takes that share of its variance. */
void slot_estimate_add(struct slot_estimate *sum, struct slot_estimate part, double share);

/* A sum of readings in that form. `slots` is as for event_counts. */
struct slot_estimates slot_estimates_of(const struct event_set *set, const void *slots);

/* The same, with the bias that the probes leave in the times of calls. */
struct slot_estimates slot_estimates_of_calls(struct counting counting, const void *slots);

/* A bit for each slot of a counter that has missed more than a trifle of that sum's time. */
uint64_t slots_that_took_turns(const struct event_set *set, const void *slots);

/* What event_counts takes out of a counter's slot for that much time in probes. */
double slot_probes_part(struct counting counting, unsigned slot, double probe_ns);

/* As event_counts. */
struct count *event_estimates(struct counting counting, const struct slot_estimates *estimates);

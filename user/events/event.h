/* What the files of this folder share: how one event is counted. */
#pragma once

#include "events/events.h"
#include "events/pmu.h"
#include "events/sources.h"

enum {
	EVENT_LIMIT = 64,
	EVENT_NAME_LIMIT = 256,
	TERM_LIMIT = 3,
	SAMPLE_FREQUENCY = 997, /* a prime, so as not to keep step with the target's timers */
};

/* What an event's self-check found. That of a sum is its terms' highest. */
struct check {
	enum check_outcome {
		CHECK_NONE,
		CHECK_PASSED,
		CHECK_UNPROVEN, /* it did not rise, need not have, and this may be a guest */
		CHECK_FAILED,
	} outcome;
	struct workload_reading reading;
};

/* An event is a sum of the kernel's totals or a sum of perf counters, never of both. */
struct event {
	char name[EVENT_NAME_LIMIT];
	char counted[256]; /* empty if the name says it all */
	char reason[256];  /* empty if it is available */
	const char *resource;
	enum unit unit;
	enum meaning meaning;
	bool asked;
	struct check check;

	unsigned added, subtracted; /* sets of SOURCE_BIT */

	unsigned term_count;
	struct term {
		struct counter counter;
		bool negative;
		unsigned index; /* of the counter in the layout */
	} terms[TERM_LIMIT];
};

struct event_set {
	struct pmu_host host;
	ARRAY(struct event) events;
	struct slot_layout layout;
	unsigned frequency; /* of the counters' interrupts, with light markers; else 0 */
	/* A group is a run of counters; its leader is the one that has a `running` slot. */
	struct counter counters[COUNTER_LIMIT];
};

static inline bool event_available(const struct event *event)
{
	return !event->reason[0];
}

/* Whether it counts what the probes do, and not how long they take. */
static inline bool event_counts_probes_work(const struct event *event)
{
	const struct counter *counter = &event->terms[0].counter;

	return counter->core && counter->mode & MODE_KERNEL && event->meaning != MEANING_CYCLES;
}

/* Whether a uretprobe's trampoline adds to it, and no other part of a probe does. */
static inline bool counter_sees_only_trampolines(const struct counter *counter)
{
	return counter->core && counter->mode == MODE_USER;
}

bool event_needs(const struct event *event, struct totals_mask totals);

/* A thread is preempted in its probes too, and chance can double their share of that. */
double preemption_bias(struct counting counting, const uint64_t *slots);

/* Adds a counter to the event's sum and returns it. */
struct counter *event_add_term(struct event *event, bool core);

/* Makes the event unavailable. The first reason stays. */
void event_refuse(struct event *event, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* It is not counted on this type of core. With no type left, it is unavailable for that reason. */
void event_lose_core(struct event *event, unsigned core, const char *reason);

/* Adds a clause to `counted`. */
void event_remark(struct event *event, const char *remark);

/* Gives slots to what the available events need, and groups their counters. */
int event_set_lay_out(struct event_set *set, const struct event_options *options,
		      struct error *error);

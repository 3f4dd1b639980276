/*
 * The events at which stacks are taken: turns them on and off, and keeps them within their part of
 * the budget. The loop and the governor's thread may both call these.
 */
#pragma once

#include "budget/duty.h"
#include "costs/faults.h"
#include "kernel/stack_sampler.h"
#include "profiler/unseen.h"
#include "request/request.h"

#include <pthread.h>

/* What all stacks together take of their rate. The rest is for the probes and the tool. */
static constexpr double STACKS_SUM_SHARE = 0.75;

/* Why the regions' totals need stacks from outside their probed calls. */
enum stack_need {
	NEED_SAMPLING = 1 << 0, /* the budget has taken probes out */
	NEED_UNPROBED = 1 << 1, /* some code or process has none */
	NEED_SURVEY = 1 << 2,	/* -r auto may yet add regions */
};

struct stack_sources {
	const struct request *request;
	struct kernel *kernel;
	struct stack_sampler *stack_sampler;
	struct sampler timer, counter; /* without a profile of it, only the counter's frequency */
	double interrupt_ns;
	unsigned profiled, for_totals; /* a bit for each source */
	bool *watches_cpu;

	pthread_mutex_t lock; /* for the rest */
	unsigned needs, dropped_hooks;
	unsigned counters; /* a bit for each of the layout's that is sampled */
	struct duty duty;
	struct slicing slicing; /* of a profile's faults */
	struct fault_price fault_price;
	double dispatch_ns;  /* that price, for all of them so far */
	double switching_ns; /* the tool's CPU time to put their hooks in and take them out */
	uint64_t summed_ns;
	double spent_ns, debt_ns; /* of all sources together, at that time */
	unsigned slices; /* in which the duty has turned its source on again, in this interval */
	bool is_recording, watches_switches;
};

/* `copied_counters` is from sampler_fit_copies. */
int stack_sources_open(struct stack_sources *sources, const struct request *request,
		       struct kernel *kernel, unsigned copied_counters, struct error *error);
void stack_sources_close(struct stack_sources *sources);

int stack_sources_start(struct stack_sources *sources);
int stack_sources_stop(struct stack_sources *sources);
int stack_sources_set_need(struct stack_sources *sources, enum stack_need need, bool is_needed);

/* Takes up new CPUs. `dropped_hooks` has a bit for each group. */
int stack_sources_tick(struct stack_sources *sources, unsigned dropped_hooks, bool has_new_cpus);

/* `rate` is the whole budget, for each ns. */
int stack_sources_keep_budget(struct stack_sources *sources, double rate, uint64_t *wake_ns,
			      uint64_t *spent_ns);

/* All that their hooks and interrupts have cost the targets, besides the walks. */
double stack_sources_hooks_ns(struct stack_sources *sources);

struct slicing stack_sources_slicing(struct stack_sources *sources);

/* A bit for each of the layout's counters that has been sampled whenever stacks were needed. */
unsigned stack_sources_counters(struct stack_sources *sources);

/* The source that the duty turns off at times. */
enum stack_source stack_sources_sliced(const struct stack_sources *sources);
unsigned stack_sources_slices(struct stack_sources *sources, bool ends_interval);

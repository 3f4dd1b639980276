/* A simulated target under the budget: one thread, and a tool that acts as the governor does. */
#pragma once

#include "budget/batching.h"
#include "budget/breakpoints.h"
#include "budget/budget.h"
#include "budget/estimates.h"

enum {
	WORLD_REGIONS = 16
};

struct world_region {
	/* It is called once in `every_ns` of work, during the first `on_ns` of each `period_ns`. */
	double every_ns, on_ns, period_ns;
	double else_every_ns;	  /* in the rest of the period, if not 0 */
	double from_ns, until_ns; /* of work; an `until_ns` of 0 is for ever */
	uint64_t busy_until_ns;	  /* a call is in flight until then */

	double calls, seen, seen_exactly, spent_ns, setup_ns;
	uint64_t first_out_ns; /* 0 if its probes never went out */
	enum probing probing;
	enum site_set sites;
	double counted, sent; /* in all windows; those that are in records */
	double timed_early;   /* calls that windows timed during `on_ns` */
};

struct world {
	double share;
	double entry_ns, exit_ns; /* as they are charged */
	double excess;		  /* what a probe really costs beyond that, as a share of it */
	double hook_share;	  /* of the time */
	/* If not 0, so much work arrives once in `arrive_every_ns`, and it idles when that is done.
	 */
	double arrival_ns, arrive_every_ns;
	/* It runs a new program once in `exec_every_ns` of work, if that is not 0. */
	double exec_every_ns, exec_until_ns;
	struct breakpoint_prices prices; /* a region has one breakpoint, on a page of its own */
	double follow_ns; /* what the tool spends on an exec, unless it batches them */
	bool slow_removal;
	uint64_t seed;
	size_t count;
	struct world_region regions[WORLD_REGIONS];

	struct budget budget;
	struct batching batching;
	struct budget_reading reading;
	struct estimates estimates;
	struct stretch stretch;
	double cpu_ns, probe_ns; /* in that stretch */
	unsigned windows;
	double work_ns, lost_ns, alarm_ns;
	double next_exec_ns, stall_ns; /* of work; what is left of the last exec's breakpoints */
	unsigned execs, batched_execs, unread_execs;
	bool hooks_were_too_expensive;
};

/* Runs it on, until this time. Fill in the fields above `budget` before the first call. */
void world_run(struct world *world, uint64_t until_ns);

/* A region's calls as reported, over their true number. */
struct outcome_ratio {
	double calls, error; /* NAN if there is only a bound */
};

struct outcome_ratio world_estimate(struct world *world, size_t index);
void world_free(struct world *world);

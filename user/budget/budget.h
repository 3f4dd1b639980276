/*
 * Hit rates -> which regions stay probed. Pure logic: no clock, no kernel.
 *
 * Regions are exact until their probes cost too much. The most expensive ones are then sampled:
 * they are attached together for short windows at random times. After a window a region drains,
 * which means that it takes no new calls but keeps its exits, so that long calls end in view.
 */
#pragma once

#include "base/array.h"

#include <stdint.h>

enum probing {
	PROBING_WAITING, /* not yet let in */
	PROBING_EXACT,
	PROBING_WINDOW,
	PROBING_DRAIN,
	PROBING_OUT,
};

struct budget_region {
	/* The caller sets these before each step. */
	uint64_t spent_ns; /* all that its probes have cost, hit or not */
	uint64_t setup_ns; /* what they would have cost new processes, had they always been in */
	bool in_flight;

	enum probing probing;
	/* spent_ns at the last step, at the mark, and when its window opened. */
	uint64_t stepped_ns, marked_ns, window_marked_ns;
	uint64_t stepped_setup_ns;
	double setup_rate;     /* over the last second or so */
	double peak_rate;      /* cost for each ns, in recent windows */
	uint64_t hot_until_ns; /* when it last looked too expensive to be exact */
};

/* Running totals, and the target's state. */
struct budget_reading {
	uint64_t now_ns;
	double cpus; /* how many the target uses; at least 1 */
	uint64_t hooks_ns;
	uint64_t follow_ns, tool_ns; /* the tool's: for following processes, and for all else */
	bool is_backed_up;	     /* probes attached now could not be detached at once */
};

struct budget {
	double share;
	bool slow_removal; /* each site takes tens of ms to remove, one after another */
	ARRAY(struct budget_region) regions;

	/* Each step's results, with the regions' `probing`. */
	uint64_t wake_ns;	  /* step again at this time, */
	uint64_t alarm_ns;	  /* or when the probes have cost this much more */
	bool hooks_too_expensive; /* until the caller has dropped some, and clears it */
	bool is_pressed;	  /* hot probes are attached, and the next step is soon */

	/* Private. */
	struct budget_reading last;
	uint64_t probes_ns, random;
	double balance_ns,
		exact_balance_ns; /* after all costs, and after the exact regions' alone */
	double hook_debt_ns, hook_rate, follow_rate, drain_allowance_ns, cycle_overhead_ns;
	uint64_t started_ns, mark_ns, surge_from_ns, admit_ns;
	uint64_t window_from_ns, window_until_ns, next_window_ns;
	double window_cost_ns, window_limit_ns, drain_cost_ns, cycle_cost_ns;
	size_t next_sampled;
};

void budget_start(struct budget *budget, double share, bool slow_removal, uint64_t seed,
		  const struct budget_reading *reading);

/* Adds a region, at the next index. */
int budget_add_region(struct budget *budget);

void budget_step(struct budget *budget, const struct budget_reading *reading);

/* Call it when the probes of a window that a step has asked for are attached. The window starts
 * then. */
void budget_window_opened(struct budget *budget, const struct budget_reading *reading);

/* Whether enough is being spent for the number of CPUs that the target uses to matter. */
bool budget_is_tight(const struct budget *budget);

/* Whether the hooks have lately cost no more than the whole budget. */
bool budget_affords_hooks(const struct budget *budget);

/* Takes every region out, as before a pause in which nobody watches. Steps let them in again. */
void budget_suspend(struct budget *budget);

void budget_free(struct budget *budget);

static inline bool probing_accepts(enum probing probing)
{
	return probing == PROBING_EXACT || probing == PROBING_WINDOW;
}

static inline bool probing_is_attached(enum probing probing)
{
	return probing_accepts(probing) || probing == PROBING_DRAIN;
}

/*
 * Hit rates -> which regions stay probed. Pure logic: no clock, no kernel.
 *
 * Regions are exact until their probes cost too much. The most expensive ones are then sampled:
 * they are attached for short windows at random times. Most windows only count calls, and need
 * only the entries. After one that times them, a region drains: it takes no new calls but keeps its
 * exits, so that long calls end in view.
 */
#pragma once

#include "base/array.h"
#include "budget/probing.h"

#include <stdint.h>

struct region_totals {
	uint64_t spent_ns; /* all that its probes have cost, hit or not */
	uint64_t setup_ns; /* what they would have cost new processes, had they always been in */
	uint64_t calls;	   /* that began in view, or were counted */
};

/* What windows have shown of a region. */
struct sampled_region {
	struct region_totals window; /* in the latest */
	double peak_rate;	     /* cost for each ns, in recent counting windows */
	double density, windows;     /* its mean cost for each ns of work, over this many of them */
	double last_density;	     /* and in the latest */
	double credit;		     /* towards being timed */
	double drain_ns;
	/* Since it last looked too expensive to be exact: what that would have cost in windows. */
	uint64_t calm_from_ns;
	double calm_cost_ns, calm_work_ns;
};

struct budget_region {
	/* The caller sets these before each step. */
	struct region_totals totals;
	bool in_flight;
	bool is_hidden; /* it is never timed, and counted only in the windows of others */

	/* Each step's results. */
	enum probing probing;
	bool is_draining;

	/* Private. */
	struct region_totals settled, step; /* at the last step, and in it */
	struct region_totals observed;	    /* while all of its probes were in */
	uint64_t marked_ns;		    /* spent_ns at the mark */
	double setup_rate;		    /* over the last second or so */
	uint64_t cool_ns;		    /* how long it must be calm to be exact again */
	uint64_t returned_ns;		    /* when that last happened */
	struct sampled_region sampled;
};

/* Running totals, and the target's state. */
struct budget_reading {
	uint64_t now_ns;
	double cpus; /* how many the target uses; at least 1 */
	uint64_t hooks_ns;
	uint64_t spared_ns; /* for the hits of processes in which every region stays exact */
	uint64_t follow_ns, tool_ns; /* the tool's: for following processes, and for all else */
	bool is_backed_up;	     /* probes attached now could not be detached at once */
};

/* Between the last two readings. */
struct budget_costs {
	double elapsed_ns, exact_ns, sampled_ns, spared_ns, tool_ns;
};

/* A cycle lasts from one counting window to the next. */
struct windows {
	bool is_open;
	bool is_owed; /* one waits for no debt, since a region has just turned hot */
	uint64_t from_ns;
	double length_ns, limit_ns, cost_ns; /* of the latest */
	uint64_t next_ns, timing_ns;	     /* when the next of each kind is due; 0 if none is */
	double cycle_ns, spent_ns; /* what a cycle costs on average, and this one so far */
	double peak_rate;	   /* of all regions together, in recent counting windows */
	size_t next_running, next_idle;
	uint64_t random;
};

struct budget {
	double share;
	bool slow_removal; /* each site takes tens of ms to remove, one after another */
	ARRAY(struct budget_region) regions;

	/* Each step's results, with the regions' `probing`. */
	uint64_t wake_ns;	   /* step again at this time, */
	uint64_t alarm_ns;	   /* or when the probes have cost this much more */
	bool hooks_too_expensive;  /* until the caller has dropped some, and clears it */
	bool spared_too_expensive; /* the same for the spared processes */
	bool is_pressed;	   /* hot probes are attached, and the next step is soon */
	bool was_prompted; /* the last counting window came because a region had turned hot */
	bool was_cut;	   /* the last window ended early */

	/* Private. */
	struct budget_reading last;
	struct budget_costs step;
	double balance_ns, exact_balance_ns; /* after all costs, and after the exact regions' */
	double surge_ns;		     /* what those have cost beyond twice the budget */
	double spared_debt_ns;
	double hook_debt_ns, hook_rate, follow_rate, exact_rate;
	uint64_t started_ns, mark_ns, admit_ns;
	struct windows windows;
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

/* What the hooks leave of the whole budget, for each ns; less while windows are short of it. */
double budget_rate_for_stacks(const struct budget *budget);

/* Whether the hooks have lately cost no more than the whole budget. */
bool budget_affords_hooks(const struct budget *budget);

/* Takes every region out, as before a pause in which nobody watches. Steps let them in again. */
void budget_suspend(struct budget *budget);

void budget_free(struct budget *budget);

static inline size_t budget_count_regions(const struct budget *budget, enum probing probing)
{
	size_t count = 0;

	ARRAY_EACH(region, &budget->regions)
		count += region->probing == probing;
	return count;
}

/* Whether breakpoints in new processes and libraries are a cost worth mentioning. */
static inline bool budget_pays_for_setup(const struct budget *budget)
{
	double rate = 0;

	ARRAY_EACH(region, &budget->regions)
		rate += region->setup_rate;
	return rate > budget->share / 50;
}

static inline enum site_set budget_sites_of(const struct budget_region *region)
{
	if (probing_accepts(region->probing) || region->is_draining)
		return SITES_ALL;
	return region->probing == PROBING_COUNT ? SITES_ENTRIES : SITES_NONE;
}

/* Carries out the budget: reads the costs, moves probes and gates, and records what was seen. */
#pragma once

#include "budget/batching.h"
#include "budget/budget.h"
#include "placement/setup_costs.h"
#include "governor/workload.h"

/* The part of the budget that a profile gets, and holds by itself. */
#define PROFILE_BUDGET_SHARE 0.5

struct governed_region {
	enum probing probing;
	struct region_counts before; /* when the current stretch began */
	uint64_t cut;		     /* calls that were in flight when its exits went out */
	uint64_t exact_until_ns;     /* in this interval, it was not sampled before this */
	struct stretch stretch;	     /* the last one */
	struct sampling sampling;    /* since the last snapshot */
};

struct governor {
	const struct request *request;
	struct placement *placement;
	struct kernel *kernel;
	struct budget budget;
	struct batching batching;
	struct charges charges;
	ARRAY(struct governed_region) regions;
	ARRAY(struct region_counts) counts; /* one for each region, as last read */
	struct work_totals totals;	    /* when the current stretch began */
	struct budget_reading reading;
	uint64_t measured_ns, cpus_from_ns;
	double cpus_used_ns, measured_setup_ns;
	bool dropped[HOOK_GROUP_COUNT];
	bool has_skipped_threads;		       /* since the last snapshot */
	uint64_t skipped_threads, threads_reviewed_ns; /* at the last review */
	struct overhead reported;
	uint64_t excused_ns; /* of the tool's CPU time: reported, and not charged */
	uint64_t stalls_ns;  /* charged on top of it */
	uint64_t steps_ns,
		followed_ns; /* of the loop's CPU time: in steps, and in all else so far */
};

/* Fill in the fields above `budget` first. With the budget off, it only reports the cost. */
int governor_start(struct governor *governor);
void governor_close(struct governor *governor);

/* Call it when it is due: at governor_wake_ns, or at RING_ALARM. */
int governor_step(struct governor *governor);
bool governor_is_due(const struct governor *governor);

/* Whether hot probes are in, and a step that takes them out is a few milliseconds away. */
bool governor_is_pressed(const struct governor *governor);
uint64_t governor_wake_ns(const struct governor *governor);

/* Charges the regions for the events that `charges` has seen. That can make a step due. */
int governor_settle(struct governor *governor);

/*
 * Call it after each turn of the loop, with the number of events of processes in that turn. If
 * there were any, its CPU time is charged to following processes, which may turn on `batching`.
 */
void governor_charge_following(struct governor *governor, uint64_t events);

/* While HOOKS_THREAD is dropped: takes it back if threads now start slowly enough. */
void governor_review_threads(struct governor *governor);

/* Takes every probe out, and returns when they are. Steps put them back. */
int governor_suspend(struct governor *governor);

/* Brings each region's `sampling` up to now. */
int governor_end_stretch(struct governor *governor);

/* Adds the overhead, losses and notes since the last snapshot, and starts afresh for the next. */
int governor_describe(struct governor *governor, struct snapshot *snapshot);

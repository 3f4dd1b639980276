/*
 * Which hooks to drop when they alone cost more than the budget, and when to attach them again.
 * Pure logic: no clock, no kernel.
 */
#pragma once

#include "bpf/slots.h"

#include <stdint.h>

/* Running totals of one group. */
struct hook_usage {
	double cost_ns, hits;
	double events; /* switches, faults or new threads; these are counted while it is dropped too
			*/
};

/* Fill in the first three fields. */
struct shedding {
	bool has_spare_counters; /* HOOKS_COUNTERS is not empty */
	unsigned restorable;	 /* a bit for each group */
	enum hook_group spare;	 /* no event needs it, so it gets only a part of the budget */
	unsigned dropped;

	/* Private. */
	struct shed_group {
		struct hook_usage marked; /* when the storm began, or else at the last review */
		uint64_t reviewed_ns;	  /* 0 before the first */
		double event_ns;	  /* what an event cost when it was dropped */
	} groups[HOOK_GROUP_COUNT];
	double spare_cost_ns, spare_balance_ns;
	uint64_t spare_read_ns;
};

/* Call it while the hooks are affordable. Only what they cost after that is held against them. */
void shedding_mark_calm(struct shedding *shedding, const struct hook_usage usage[HOOK_GROUP_COUNT]);

/* Chooses a group to drop. HOOKS_NONE if no group that can go is worth it. */
enum hook_group shedding_drop(struct shedding *shedding,
			      const struct hook_usage usage[HOOK_GROUP_COUNT]);

/* The spare group, once it has cost more than its part; else HOOKS_NONE. `rate` is as below. */
enum hook_group shedding_drop_spare(struct shedding *shedding, uint64_t now_ns,
				    const struct hook_usage usage[HOOK_GROUP_COUNT], double rate);

/* Chooses a group that would now be cheap, or HOOKS_NONE. `rate` is the budget for each ns. */
enum hook_group shedding_restore(struct shedding *shedding, uint64_t now_ns,
				 const struct hook_usage usage[HOOK_GROUP_COUNT], double rate);

#include "budget/shedding.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "budget/bucket.h"
#include "events/sources.h"

#include <math.h>

/* A share of what the hooks that must stay cost. */
static constexpr double WORTH_DROPPING = 0.25;
/* A group returns when it would take less than this share of the budget. */
static constexpr double CHEAP = 0.4;
static constexpr double SPARE_SHARE = 0.25;
static constexpr uint64_t REVIEW_NS = 750 * NS_PER_MS;

static bool is_dropped(const struct shedding *shedding, enum hook_group group)
{
	return shedding->dropped >> group & 1;
}

/* The counters are read by the switch hook. */
static enum hook_group paid_by(enum hook_group group)
{
	return group == HOOKS_COUNTERS ? HOOKS_SWITCH : group;
}

void shedding_mark_calm(struct shedding *shedding, const struct hook_usage usage[HOOK_GROUP_COUNT])
{
	for (enum hook_group group = 0; group < HOOK_GROUP_COUNT; group++)
		if (!is_dropped(shedding, group))
			shedding->groups[group].marked = usage[paid_by(group)];
}

static double storm_cost_ns(const struct shedding *shedding, const struct hook_usage *usage,
			    enum hook_group group)
{
	return usage[group].cost_ns - shedding->groups[group].marked.cost_ns;
}

enum hook_group shedding_drop(struct shedding *shedding,
			      const struct hook_usage usage[HOOK_GROUP_COUNT])
{
	double most_ns = WORTH_DROPPING * storm_cost_ns(shedding, usage, HOOKS_LIFETIME), hits;
	enum hook_group costliest = HOOKS_NONE, chosen;

	for (enum hook_group group = HOOKS_SWITCH; group < HOOKS_LIFETIME; group++)
		if (!is_dropped(shedding, group) &&
		    storm_cost_ns(shedding, usage, group) > most_ns) {
			costliest = group;
			most_ns = storm_cost_ns(shedding, usage, group);
		}
	if (!costliest)
		return HOOKS_NONE;
	chosen = costliest == HOOKS_SWITCH && shedding->has_spare_counters &&
				 !is_dropped(shedding, HOOKS_COUNTERS)
			 ? HOOKS_COUNTERS
			 : costliest;
	hits = usage[costliest].hits - shedding->groups[costliest].marked.hits;
	shedding->groups[chosen] = (struct shed_group){
		.event_ns = HOOK_GROUPS[chosen].hits_for_each_event * most_ns / fmax(hits, 1)};
	shedding->dropped |= 1U << chosen;
	shedding_mark_calm(shedding, usage);
	return chosen;
}

enum hook_group shedding_drop_spare(struct shedding *shedding, uint64_t now_ns,
				    const struct hook_usage usage[HOOK_GROUP_COUNT], double rate)
{
	enum hook_group spare = shedding->spare;
	struct hook_usage used = usage[spare];

	if (!spare || is_dropped(shedding, spare))
		return HOOKS_NONE;
	shedding->spare_balance_ns =
		bucket_balance(shedding->spare_balance_ns, SPARE_SHARE * rate, NS_PER_S,
			       (double)(now_ns - TAKE_OR(shedding->spare_read_ns, now_ns)),
			       used.cost_ns - TAKE_OR(shedding->spare_cost_ns, used.cost_ns));
	if (shedding->spare_balance_ns >= 0)
		return HOOKS_NONE;
	shedding->groups[spare] =
		(struct shed_group){.event_ns = used.cost_ns / fmax(used.hits, 1)};
	shedding->dropped |= 1U << spare;
	return spare;
}

static bool has_become_cheap(struct shed_group *group, uint64_t now_ns, struct hook_usage usage,
			     double rate)
{
	double cost_ns = (usage.events - group->marked.events) * group->event_ns;
	uint64_t elapsed_ns = now_ns - group->reviewed_ns;
	bool is_first = !group->reviewed_ns;

	if (!is_first && elapsed_ns < REVIEW_NS)
		return false;
	group->marked = usage;
	group->reviewed_ns = now_ns;
	return !is_first && cost_ns < CHEAP * rate * (double)elapsed_ns;
}

enum hook_group shedding_restore(struct shedding *shedding, uint64_t now_ns,
				 const struct hook_usage usage[HOOK_GROUP_COUNT], double rate)
{
	for (enum hook_group group = HOOKS_LIFETIME - 1; group > HOOKS_NONE; group--) {
		if (!(shedding->restorable >> group & 1) || !is_dropped(shedding, group) ||
		    !HOOK_GROUPS[group].hits_for_each_event ||
		    (group == HOOKS_COUNTERS && is_dropped(shedding, HOOKS_SWITCH)) ||
		    !has_become_cheap(&shedding->groups[group], now_ns, usage[paid_by(group)],
				      group == shedding->spare ? SPARE_SHARE * rate : rate))
			continue;
		shedding->dropped &= ~(1U << group);
		return group;
	}
	return HOOKS_NONE;
}

#include "probes/call_cost.h"

#include "base/cleanup.h"

#include <string.h>

enum {
	PASS_LIMIT = 8 /* code runs mostly forwards, so few are needed */
};

struct step_cost {
	struct call_cost own, after;
	bool is_known;
};

static struct hits hits_add(struct hits one, struct hits other)
{
	return (struct hits){one.emulated + other.emulated, one.stepped + other.stepped};
}

struct call_cost call_cost_of_site(const struct site *site)
{
	bool is_stepped = site->action.flags & SITE_STEPPED;
	struct hits hit = {!is_stepped, is_stepped};

	return (struct call_cost){hit, hit};
}

struct call_cost call_cost_add(struct call_cost one, struct call_cost other)
{
	return (struct call_cost){hits_add(one.least, other.least), hits_add(one.most, other.most)};
}

static struct call_cost widen(struct call_cost one, struct call_cost other)
{
	return (struct call_cost){
		hits_weight(other.least) < hits_weight(one.least) ? other.least : one.least,
		hits_weight(other.most) > hits_weight(one.most) ? other.most : one.most};
}

struct call_cost call_cost_either(struct call_cost one, struct call_cost other)
{
	if (!hits_weight(one.most) || !hits_weight(other.most))
		return call_cost_add(one, other);
	return widen(one, other);
}

static void take_path(struct step_cost *into, struct call_cost cost)
{
	into->after = into->is_known ? widen(into->after, cost) : cost;
	into->is_known = true;
}

/* Returns whether any cost has changed. */
static bool propagate_costs(const struct flow *flow, struct step_cost *costs)
{
	bool has_changed = false;

	for (uint32_t step = 1; step < flow->steps.count; step++) {
		struct step_cost *cost = &costs[step], before = *cost;

		FLOW_EACH_EDGE_INTO(edge, flow, step)
			if (costs[edge->from].is_known)
				take_path(cost, call_cost_add(costs[edge->from].after, cost->own));
		has_changed |= cost->is_known != before.is_known ||
			       memcmp(&cost->after, &before.after, sizeof(before.after)) != 0;
	}
	return has_changed;
}

struct call_cost call_cost_of_flow(struct planner *planner, const struct flow *flow, size_t first,
				   const struct call_cost *tails)
{
	AUTO_FREE struct step_cost *costs = calloc(flow->steps.count, sizeof(*costs));
	struct step_cost whole = {};

	if (!costs) {
		planner->status = -ENOMEM;
		return whole.after;
	}
	for (size_t i = first; i < planner->plan->sites.count; i++) {
		const struct site *site = &planner->plan->sites.items[i];
		uint32_t step =
			site->file == flow->file ? flow_step_at(flow, site->address) : NO_STEP;

		if (step != NO_STEP)
			costs[step].own = call_cost_of_site(site);
	}
	take_path(&costs[0], costs[0].own);
	for (int i = 0; i < PASS_LIMIT && propagate_costs(flow, costs); i++)
		continue;
	ARRAY_EACH(step, &flow->returns)
		if (costs[*step].is_known)
			take_path(&whole, costs[*step].after);
	for (size_t i = 0; i < flow->tails.count; i++) {
		const struct step_cost *jump = &costs[flow->tails.items[i].step];

		if (jump->is_known)
			take_path(&whole, call_cost_add(jump->after,
							tails ? tails[i] : (struct call_cost){}));
	}
	return whole.after;
}

#include "probes/exits.h"

#include "base/cleanup.h"
#include "probes/call_cost.h"
#include "probes/epilogue.h"
#include "probes/known_functions.h"
#include "probes/references.h"

enum {
	CHAIN_LIMIT = 32, /* functions that are followed through tail jumps */
	JUMPS_LIMIT = 64, /* to one of them */
	WAYS_OUT_LIMIT = 2048,
};

static_assert(CHAIN_LIMIT <= FLOW_LIST_SIZE);

/* The function, and those that only its tail jumps lead to. */
struct chain {
	struct planner *planner;
	size_t first; /* the entry's site */
	bool slides, leaves;
	size_t ways_out;
	struct flow_list flows;
};

/* `chain->flows.count` if it is not there. */
static size_t index_in(const struct chain *chain, struct callee callee)
{
	size_t i = callee.kind == CALLEE_LOCAL ? 0 : chain->flows.count;

	while (i < chain->flows.count && flow_address(chain->flows.all[i]) != callee.address)
		i++;
	return i;
}

/*
 * Whether only the chain leads to `callee`. Otherwise its probes would also be hit by other
 * callers, at any rate.
 */
static bool is_private(const struct chain *chain, const struct flow *callee)
{
	CLEANUP(callers_free) struct callers callers;

	callers_find(chain->planner, callee, JUMPS_LIMIT, &callers);
	ARRAY_EACH(jump, &callers.jumps)
		if (!flow_list_contains(&chain->flows, jump->flow))
			return false;
	return !callers.calls.count && callers_are_known(&callers, callee);
}

static bool follow(struct chain *chain, struct callee callee)
{
	const struct flow *next;

	if (index_in(chain, callee) < chain->flows.count)
		return true;
	if (callee.kind != CALLEE_LOCAL || chain->flows.count == CHAIN_LIMIT)
		return false;
	next = planner_flow(chain->planner, chain->flows.all[0]->file, callee.address);
	if (!next || next->flaw || !is_private(chain, next))
		return false;
	flow_list_add(&chain->flows, next);
	return true;
}

static bool add_way_out(struct chain *chain, const struct flow *flow, struct spot way_out,
			enum site_role role, unsigned flags)
{
	const struct site *entry = &chain->planner->plan->sites.items[chain->first];
	struct epilogue_spots spots;

	if (++chain->ways_out > WAYS_OUT_LIMIT ||
	    !epilogue_cover(
		    flow, way_out,
		    (struct epilogue_limits){chain->slides, flow_step_at(flow, entry->address)},
		    &spots))
		return false;
	for (size_t i = 0; i < spots.count; i++) {
		struct site *site = planner_add(chain->planner, flow, spots.all[i], role);

		if (site)
			site->action.flags |= flags;
	}
	return true;
}

static bool add_ways_out(struct chain *chain, const struct flow *flow)
{
	if (flow->may_hide_tail)
		return false;
	ARRAY_EACH(step, &flow->returns)
		if (!add_way_out(chain, flow, spot_at(*step), SITE_EXIT, 0))
			return false;
	ARRAY_EACH(tail, &flow->tails) {
		struct spot jump = {tail->step, flow_instruction(flow, tail->step)->condition};
		bool leaves;

		if (known_never_returns(tail->callee.symbol))
			continue;
		leaves = !follow(chain, tail->callee);
		chain->leaves |= leaves;
		if (!add_way_out(chain, flow, jump, SITE_TAIL, leaves ? SITE_NO_EXITS : 0))
			return false;
	}
	return true;
}

/* Later functions go first, since earlier ones jump to them. */
static struct call_cost cost_of(const struct chain *chain)
{
	struct call_cost costs[CHAIN_LIMIT + 1] = {};

	for (size_t i = chain->flows.count; i--;) {
		const struct flow *flow = chain->flows.all[i];
		AUTO_FREE struct call_cost *tails = calloc(flow->tails.count + 1, sizeof(*tails));

		for (size_t tail = 0; tails && tail < flow->tails.count; tail++)
			tails[tail] = costs[index_in(chain, flow->tails.items[tail].callee)];
		costs[i] = call_cost_of_flow(chain->planner, flow, chain->first, tails);
	}
	return costs[0];
}

static struct exits add_chain(struct planner *planner, const struct flow *flow, size_t first,
			      bool slides)
{
	struct chain chain = {planner, first, slides, .flows = {1, {flow}}};
	size_t site_count = planner->plan->sites.count;

	for (size_t i = 0; i < chain.flows.count; i++) {
		if (!add_ways_out(&chain, chain.flows.all[i])) {
			planner->plan->sites.count = site_count;
			return (struct exits){};
		}
	}
	return (struct exits){true, chain.leaves, cost_of(&chain)};
}

struct exits exits_add(struct planner *planner, const struct flow *flow, size_t first)
{
	size_t site_count = planner->plan->sites.count;
	struct exits slid = add_chain(planner, flow, first, true), plain;

	/* A long series of emulated probes on branches can cost more than one single step. */
	if (slid.cost.most.emulated <= hits_weight((struct hits){1, 1}))
		return slid;
	planner->plan->sites.count = site_count;
	plain = add_chain(planner, flow, first, false);
	if (plain.are_added && hits_weight(plain.cost.most) < hits_weight(slid.cost.most))
		return plain;
	planner->plan->sites.count = site_count;
	return add_chain(planner, flow, first, true);
}

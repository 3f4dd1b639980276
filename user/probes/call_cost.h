/* What one call costs in probe hits, on its cheapest and its most expensive path. */
#pragma once

#include "probes/planner.h"

/* In emulated hits. A single step is that expensive in a virtual machine. */
static inline unsigned hits_weight(struct hits hits)
{
	return hits.emulated + 10 * hits.stepped;
}

/* One hit of a site. */
struct call_cost call_cost_of_site(const struct site *site);

/* The cost of both, in sequence. */
struct call_cost call_cost_add(struct call_cost one, struct call_cost other);

/* The range of costs of two alternative paths. A cost of no hits stands for no path at all. */
struct call_cost call_cost_either(struct call_cost one, struct call_cost other);

/*
 * The cost from the flow's entry to its returns and tail jumps, counting the plan's sites from
 * index `first` on. `tails` is optional, and has the cost after each tail jump.
 */
struct call_cost call_cost_of_flow(struct planner *planner, const struct flow *flow, size_t first,
				   const struct call_cost *tails);

#include "probes/exits.h"

#include "probes/call_graph.h"
#include "probes/epilogue.h"
#include "probes/known_functions.h"

#include <inttypes.h>

enum {
	CHAIN_LIMIT = 512, /* functions reached by tail jumps */
	WAYS_OUT_LIMIT = 2048,
};

struct chain {
	struct planner *planner;
	unsigned hazards;
	struct error *obstacle;
	size_t ways_out, count;
	const struct flow *flows[CHAIN_LIMIT];
};

static int add_returns(struct chain *chain, const struct flow *flow)
{
	if (flow->may_hide_tail)
		return error_set(chain->obstacle, -ENOTSUP,
				 "it has an indirect jump that may or may not leave it");
	chain->ways_out += flow->returns.count + flow->tails.count;
	if (chain->ways_out > WAYS_OUT_LIMIT)
		return error_set(chain->obstacle, -E2BIG, "it has more than %d ways out",
				 WAYS_OUT_LIMIT);
	ARRAY_EACH(step, &flow->returns) {
		struct epilogue_spots spots;

		if (!epilogue_cover(flow, *step, &spots))
			return error_set(chain->obstacle, -ENOTSUP,
					 "a uprobe cannot take the return at 0x%" PRIx64,
					 flow_instruction(flow, *step)->address);
		for (size_t i = 0; i < spots.count; i++)
			planner_add(chain->planner, flow, spots.all[i], SITE_EXIT);
	}
	return 0;
}

/*
 * A uretprobe that is set at the jump covers only the callee. It spares the callee's other
 * callers the probes on its exits, and it needs no knowledge of its code.
 */
static bool can_hook(struct chain *chain, const struct flow *flow, const struct departure *tail)
{
	enum transfer transfer = flow_instruction(flow, tail->step)->transfer;
	struct surroundings surroundings = {};

	if (chain->hazards & ~HAZARD_UNWINDS ||
	    (transfer != TRANSFER_JUMP && transfer != TRANSFER_INDIRECT_JUMP) ||
	    (chain->hazards && call_graph_may_unwind(chain->planner, flow->file, tail->callee)) ||
	    call_graph_needs_return_address(chain->planner, flow->file, tail->callee))
		return false;
	if (tail->callee.kind == CALLEE_LOCAL)
		surroundings = call_graph_survey(chain->planner, flow->file, tail->callee.address);
	return !surroundings.recurses && !surroundings.switches_stacks;
}

static int follow_tail(struct chain *chain, uint64_t address, struct code_file *file,
		       struct callee callee)
{
	const char *name = callee.symbol ?: "a function";
	const char *reason = known_unmeasurable(callee.symbol);
	const struct flow *next;

	if (callee.kind != CALLEE_LOCAL)
		return error_set(chain->obstacle, -ENOTSUP,
				 "it ends in a jump (at 0x%" PRIx64 ") to %s %s", address, name,
				 callee.kind == CALLEE_UNKNOWN ? "that is known only at run time"
				 : callee.kind == CALLEE_IFUNC ? "whose code the loader chooses"
							       : "which is in no known file");
	next = planner_flow(chain->planner, file, callee.address);
	if (!next)
		return -ENOMEM;
	if (reason || next->flaw)
		return error_set(chain->obstacle, -ENOTSUP,
				 "it ends in a jump to %s that cannot be followed: %s", name,
				 reason ?: next->flaw);
	for (size_t i = 0; i < chain->count; i++)
		if (chain->flows[i] == next)
			return 0;
	if (chain->count == CHAIN_LIMIT)
		return error_set(chain->obstacle, -E2BIG,
				 "its tail jumps lead to more than %d functions", CHAIN_LIMIT);
	chain->flows[chain->count++] = next;
	return 0;
}

static int add_tail(struct chain *chain, const struct flow *flow, const struct departure *tail)
{
	const struct instruction *jump = flow_instruction(flow, tail->step);
	struct spot spot = {tail->step, jump->condition};
	struct bindings bindings;
	int status = 0;

	if (known_never_returns(tail->callee.symbol))
		return 0;
	if (jump->traits & TRAIT_UNPROBEABLE)
		return error_set(chain->obstacle, -ENOTSUP,
				 "a uprobe cannot take its tail jump at 0x%" PRIx64, jump->address);
	if (can_hook(chain, flow, tail)) {
		planner_add(chain->planner, flow, spot, SITE_RETURN);
		return 0;
	}
	planner_add(chain->planner, flow, spot, SITE_TAIL);
	callee_bind(flow->file, chain->planner->options, tail->callee, &bindings);
	for (size_t i = 0; !status && i < bindings.count; i++)
		status = follow_tail(chain, jump->address, bindings.all[i].file,
				     bindings.all[i].callee);
	return status;
}

bool exits_add(struct planner *planner, const struct flow *flow, unsigned hazards,
	       struct error *obstacle)
{
	struct chain chain = {planner, hazards, obstacle, .count = 1, .flows = {flow}};
	size_t site_count = planner->plan->sites.count;
	int status = 0;

	for (size_t i = 0; !status && i < chain.count; i++) {
		status = add_returns(&chain, chain.flows[i]);
		ARRAY_EACH(tail, &chain.flows[i]->tails)
			status = status ?: add_tail(&chain, chain.flows[i], tail);
	}
	if (status)
		planner->plan->sites.count = site_count;
	return !status;
}

#include "probes/calibration.h"

#include "probes/entry.h"

enum {
	STEP_LIMIT = 12,
	SIZE_LEAST = 25, /* a copy is found by eight bytes in a row that have no breakpoint */
	QUICK = TRAIT_PLAIN | TRAIT_RESTORES | TRAIT_STORES,
};

/* No other way leads to the steps that it passes, so it is hit no more often than `first` is. */
static bool add_from(struct planner *planner, const struct flow *flow, uint32_t first)
{
	if (flow->parts.items[0].range.size < SIZE_LEAST)
		return false;
	for (uint32_t step = first; step < first + STEP_LIMIT; step++) {
		const struct step *here = &flow->steps.items[step];

		/* A nop may be a USDT probe, which the kernel takes only with its semaphore. */
		if ((here->instruction.traits & (TRAIT_EMULATED | TRAIT_UNPROBEABLE | TRAIT_NOP)) ==
		    TRAIT_EMULATED)
			return planner_add_at(planner, flow->file, &here->instruction,
					      SITE_CALIBRATION);
		if (!(here->instruction.traits & QUICK) || here->ends_part ||
		    !flow_has_one_way_in(flow, step + 1))
			break;
	}
	return false;
}

static bool add_after(struct planner *planner, const struct flow *flow, uint32_t step)
{
	return step != NO_STEP && flow_has_one_way_in(flow, step) && add_from(planner, flow, step);
}

static void add_in_tail(struct planner *planner, const struct flow *flow, uint32_t jump)
{
	ARRAY_EACH(tail, &flow->tails) {
		const struct flow *next;

		if (tail->step != jump || tail->callee.kind != CALLEE_LOCAL ||
		    tail->callee.address != flow_instruction(flow, jump)->target)
			continue;
		next = planner_flow(planner, flow->file, tail->callee.address);
		if (next && !next->flaw && !entry_loop_branch(planner, next))
			add_from(planner, next, 0);
		return;
	}
}

void calibration_add(struct planner *planner, const struct flow *flow, uint64_t address)
{
	uint32_t entry = flow_step_at(flow, address);
	const struct step *step = entry == NO_STEP ? nullptr : &flow->steps.items[entry];
	enum transfer transfer = step ? step->instruction.transfer : TRANSFER_INVALID;

	if (!step || !(step->instruction.traits & (TRAIT_EMULATED | QUICK)))
		return;
	if ((transfer == TRANSFER_NONE || transfer == TRANSFER_BRANCH) && !step->ends_part &&
	    add_after(planner, flow, entry + 1))
		return;
	if ((transfer == TRANSFER_JUMP || transfer == TRANSFER_BRANCH) &&
	    add_after(planner, flow, flow_step_at(flow, step->instruction.target)))
		return;
	if (transfer == TRANSFER_JUMP)
		add_in_tail(planner, flow, entry);
}

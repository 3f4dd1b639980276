#include "probes/entry.h"

#include "probes/go.h"

#include <inttypes.h>

enum {
	SLIDE_LIMIT = 16,   /* steps */
	NEIGHBOURHOOD = 256 /* bytes */
};

static bool can_pass(const struct flow *flow, uint32_t step, struct slide_limits limits)
{
	const struct step *here = &flow->steps.items[step];
	uint32_t kept = limits.registers | register_bit(flow->file->architecture->link);

	if (!(here->instruction.traits & TRAIT_PLAIN) || here->instruction.writes & kept ||
	    here->ends_part || !flow_has_one_way_in(flow, step + 1) ||
	    (here[1].depths.stack == UNKNOWN_DEPTH && here->depths.stack != UNKNOWN_DEPTH))
		return false;
	return !limits.keeps_return_address ||
	       (here[1].depths.stack == 0 && !(here->instruction.traits & TRAIT_SIGNS_LINK));
}

uint32_t entry_slide(const struct flow *flow, uint32_t step, struct slide_limits limits)
{
	uint32_t fallback = NO_STEP;

	for (int i = 0; i < SLIDE_LIMIT; i++, step++) {
		const struct instruction *instruction = flow_instruction(flow, step);
		bool takes_probe = !(instruction->traits & TRAIT_UNPROBEABLE);

		if (instruction->traits & TRAIT_EMULATED ||
		    (takes_probe && limits.may_share_return &&
		     instruction->transfer == TRANSFER_RETURN))
			return step;
		if (takes_probe && fallback == NO_STEP)
			fallback = step;
		if (!can_pass(flow, step, limits))
			break;
	}
	return fallback;
}

static bool is_entered_from(struct planner *planner, const struct flow *flow,
			    struct code_range near, struct code_range passed)
{
	const uint8_t *bytes = elf_file_bytes(flow->file->elf, near.address, near.size);
	uint64_t at = 0, target;

	while (bytes && flow->file->architecture->next_branch(bytes, near, &at, &target)) {
		struct function_bounds bounds;
		const struct flow *neighbour;
		uint32_t step;

		if (!range_holds(passed, target) || flow_step_at(flow, target) == NO_STEP ||
		    !elf_file_function_at(flow->file->elf, near.address + at - 1, &bounds))
			continue;
		neighbour = planner_flow(planner, flow->file, bounds.range.address);
		step = neighbour && neighbour != flow ? flow_step_at(neighbour, target) : NO_STEP;
		if (step != NO_STEP && neighbour->steps.items[step].is_reached)
			return true;
	}
	return false;
}

/* Assembly shares code: glibc's mempcpy jumps to the second instruction of memmove. */
static bool has_side_entrance(struct planner *planner, const struct flow *flow, uint32_t last)
{
	struct code_range own = flow->parts.items[0].range, text = flow->file->text;
	struct code_range passed = {own.address + 1,
				    flow_instruction(flow, last)->address - own.address};
	uint64_t end = own.address + own.size;
	uint64_t before = own.address - text.address, after = text.address + text.size - end;

	before = before < NEIGHBOURHOOD ? before : NEIGHBOURHOOD;
	after = after < NEIGHBOURHOOD ? after : NEIGHBOURHOOD;
	return is_entered_from(planner, flow, (struct code_range){own.address - before, before},
			       passed) ||
	       is_entered_from(planner, flow, (struct code_range){end, after}, passed);
}

bool entry_find(struct planner *planner, const struct flow *flow, struct slide_limits limits,
		struct spot *spot)
{
	uint32_t check = planner->match->is_go ? go_stack_check(flow) : NO_STEP;
	uint32_t first = check == NO_STEP ? 0 : check + 1;

	FLOW_EACH_EDGE_INTO(edge, flow, 0) {
		if (check != NO_STEP && go_is_restart(flow, edge->from))
			continue;
		planner_refuse(planner,
			       "it branches back to its first instruction (at 0x%" PRIx64
			       "), so a call would be counted more than once",
			       flow_instruction(flow, edge->from)->address);
		return false;
	}
	if (first && flow_instruction(flow, check)->condition != CONDITION_ALWAYS) {
		*spot = spot_on_edge(flow, &(struct edge){.from = check, .kind = EDGE_NEXT});
		return true;
	}
	*spot = spot_at(first && !flow_has_one_way_in(flow, first)
				? NO_STEP
				: entry_slide(flow, first, limits));
	if (!first && spot->step && spot->step != NO_STEP &&
	    has_side_entrance(planner, flow, spot->step))
		spot->step = flow_instruction(flow, 0)->traits & TRAIT_UNPROBEABLE ? NO_STEP : 0;
	if (spot->step == NO_STEP)
		planner_refuse(planner,
			       "its first instruction (%s) is one that a uprobe cannot take",
			       flow_instruction(flow, first)->mnemonic);
	return spot->step != NO_STEP;
}

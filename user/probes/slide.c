#include "probes/slide.h"

#include "probes/stack.h"

enum {
	SLIDE_LIMIT = 16, /* steps */
	LOOK_BACK_LIMIT = 48,
	PAGE = 4096,
	RED_ZONE = 120, /* a signal leaves the return address alone, that far below the stack */
};

static_assert(SLIDE_LIMIT * LONGEST_INSTRUCTION < RETURN_SITE_REACH);

/*
 * Whether the access cannot fault because it is in the function's frame. On x86-64, calls have just
 * written return addresses at both ends of the frame.
 */
static bool is_in_used_frame(const struct flow *flow, const struct step *call,
			     const struct step *step)
{
	const struct architecture *architecture = flow->file->architecture;
	int32_t depth = stack_depth_of_operand(architecture, step);

	return depth > 0 && depth <= step->depths.stack &&
	       (step->instruction.traits & TRAIT_RESTORES ||
		(architecture->link == NO_REGISTER && depth <= call->depths.stack &&
		 call->depths.stack < PAGE));
}

/*
 * Whether the access cannot fault because code before the call has already used that page of static
 * data in the same way.
 */
static bool is_in_used_page(const struct flow *flow, uint32_t call, const struct instruction *later)
{
	uint32_t manner = TRAIT_STORES | (later->traits & TRAIT_RESTORES);
	uint64_t page = later->target / PAGE;

	if (!later->target || later->memory.index != NO_REGISTER ||
	    (later->target + later->memory.size - 1) / PAGE != page)
		return false;
	for (uint32_t step = call, i = 0; i < LOOK_BACK_LIMIT && flow_has_one_way_in(flow, step);
	     i++) {
		const struct instruction *earlier;

		step = flow->steps.items[step].found_from;
		earlier = flow_instruction(flow, step);
		if (earlier->traits & manner && earlier->memory.size &&
		    earlier->memory.index == NO_REGISTER && earlier->target / PAGE == page)
			return true;
	}
	return false;
}

static bool can_pass_after_call(const struct flow *flow, uint32_t call, uint32_t step)
{
	const struct step *made = &flow->steps.items[call], *here = &flow->steps.items[step];
	const struct instruction *instruction = &here->instruction;
	bool moves_stack =
		instruction->stack_change ||
		instruction->writes & register_bit(flow->file->architecture->stack_pointer);

	if (moves_stack &&
	    (made->depths.stack == UNKNOWN_DEPTH || here[1].depths.stack == UNKNOWN_DEPTH ||
	     labs((long)made->depths.stack - here[1].depths.stack) > RED_ZONE))
		return false;
	return instruction->traits & TRAIT_PLAIN ||
	       (instruction->traits & (TRAIT_RESTORES | TRAIT_STORES) &&
		(is_in_used_frame(flow, made, here) || is_in_used_page(flow, call, instruction)));
}

static bool can_pass(const struct flow *flow, uint32_t first, uint32_t step,
		     struct slide_limits limits)
{
	const struct step *here = &flow->steps.items[step];
	uint32_t kept = limits.registers | register_bit(flow->file->architecture->link);

	if (here->instruction.writes & kept || here->ends_part ||
	    !flow_has_one_way_in(flow, step + 1) ||
	    (here[1].depths.stack == UNKNOWN_DEPTH && here->depths.stack != UNKNOWN_DEPTH))
		return false;
	if (limits.follows_call)
		return can_pass_after_call(flow, first - 1, step);
	return here->instruction.traits & TRAIT_PLAIN &&
	       (!limits.keeps_return_address ||
		(here[1].depths.stack == 0 && !(here->instruction.traits & TRAIT_SIGNS_LINK)));
}

uint32_t slide_forward(const struct flow *flow, uint32_t first, struct slide_limits limits)
{
	uint32_t fallback = NO_STEP;

	for (uint32_t step = first; step < first + SLIDE_LIMIT; step++) {
		const struct instruction *instruction = flow_instruction(flow, step);
		bool takes_probe = !(instruction->traits & TRAIT_UNPROBEABLE);

		if (instruction->traits & TRAIT_EMULATED ||
		    (takes_probe && limits.may_share_return &&
		     instruction->transfer == TRANSFER_RETURN))
			return step;
		if (takes_probe && fallback == NO_STEP)
			fallback = step;
		if (!can_pass(flow, first, step, limits))
			break;
	}
	return fallback;
}

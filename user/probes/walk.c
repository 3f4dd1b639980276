/* Follows a function's branches from its entry. */
#include "probes/walk.h"

#include "probes/known_functions.h"
#include "probes/stack.h"

enum {
	PADDING_LIMIT = 16 /* instructions */
};

static void fall_through(struct walk *walk, uint32_t from)
{
	const struct step *step = step_of(walk, from);
	uint64_t next = step->instruction.address + step->instruction.length;
	uint32_t last = from;

	if (!step->ends_part) {
		walk_connect(walk, from, from + 1, EDGE_NEXT);
		return;
	}
	while (last && step_of(walk, last)->instruction.traits & TRAIT_NOP)
		last--;
	/* Assembly may fall through into the next function. Compiled code never does at depth 0. */
	if (step->depths.stack == 0 && !instruction_is_call(&step_of(walk, last)->instruction)) {
		struct instruction padding;
		struct callee callee;

		for (int i = 0;
		     i < PADDING_LIMIT && !walk_starts_function(walk, next) &&
		     code_file_decode(walk->file, next, &padding) && padding.traits & TRAIT_NOP;
		     i++)
			next += padding.length;
		callee = callee_at(walk->file, next);
		if (walk_starts_function(walk, next) && step->instruction.transfer == TRANSFER_NONE)
			walk_add_tail(walk, from, callee);
		else
			walk_fail(walk, "it runs on past its last instruction",
				  step->instruction.address);
	}
}

static void call(struct walk *walk, uint32_t from)
{
	const struct step *step = step_of(walk, from);
	uint64_t target = step->instruction.target;
	int32_t depth = step->depths.stack;
	struct callee callee;
	bool is_deep;

	if (step->instruction.transfer == TRANSFER_CALL &&
	    range_contains(walk->flow->parts.items[0].range, target) &&
	    flow_step_at(walk->flow, target))
		walk_fail(walk, "it calls into its own middle", step->instruction.address);
	if (depth != UNKNOWN_DEPTH && depth < walk->call_depth)
		walk->call_depth = depth;
	is_deep = depth > walk->call_depth;
	if (step->is_followed) {
		/* Only the depths are new, and they have become unknown. */
		FLOW_EACH_EDGE_INTO(edge, walk->flow, step->ends_part ? from : from + 1)
			if (edge->from == from)
				walk_reach(walk, from, edge->to, step->depths);
		if (step->pad)
			NOTE(walk, &walk->waiting[DEEP_UNWINDING], from);
		return;
	}
	callee = callee_of(walk->file, &step->instruction);
	NOTE(walk, &walk->flow->calls, (struct outgoing_call){from, callee});
	if (!step->ends_part && !known_never_returns(callee.symbol))
		NOTE(walk, &walk->waiting[is_deep ? AFTER_DEEP_CALL : AFTER_CALL], from);
	if (step->pad)
		NOTE(walk, &walk->waiting[is_deep ? DEEP_UNWINDING : UNWINDING], from);
}

static void follow(struct walk *walk, uint32_t index)
{
	const struct instruction instruction = step_of(walk, index)->instruction;

	/* A linker drops the jump between two sections that it has put side by side. */
	if (step_of(walk, index)->ends_part &&
	    (instruction.transfer == TRANSFER_NONE || instruction.transfer == TRANSFER_BRANCH))
		walk_note_unnamed_code(walk, instruction.address + instruction.length);

	walk->flow->makes_system_calls |= instruction.traits & TRAIT_SYSTEM_CALL;
	switch (instruction.transfer) {
	case TRANSFER_NONE:
		fall_through(walk, index);
		break;
	case TRANSFER_BRANCH:
		walk_jump(walk, index, instruction.target, EDGE_TAKEN);
		if (!step_of(walk, index)->ends_part)
			fall_through(walk, index);
		break;
	case TRANSFER_JUMP:
		walk_jump(walk, index, instruction.target, EDGE_TAKEN);
		break;
	case TRANSFER_INDIRECT_JUMP:
		walk_jump_indirectly(walk, index);
		break;
	case TRANSFER_CALL:
	case TRANSFER_INDIRECT_CALL:
		call(walk, index);
		break;
	case TRANSFER_RETURN:
		if (!step_of(walk, index)->is_followed)
			NOTE(walk, &walk->flow->returns, index);
		break;
	case TRANSFER_INVALID:
		walk_fail(walk, "it holds bytes that cannot be decoded", instruction.address);
		break;
	default:
		break;
	}
	step_of(walk, index)->is_followed = true;
}

static void leave_call(struct walk *walk, uint32_t from, bool unwinds)
{
	uint32_t to = from + 1, landing;

	if (unwinds)
		to = walk_enter(walk, walk->pads.all.items[step_of(walk, from)->pad - 1].address);
	if (to == NO_STEP)
		return;
	for (landing = to; landing - to < PADDING_LIMIT && !step_of(walk, landing)->ends_part &&
			   step_of(walk, landing)->instruction.traits & TRAIT_NOP;)
		landing++;
	if (step_of(walk, landing)->is_reached &&
	    depths_disagree(step_of(walk, from)->depths.stack,
			    step_of(walk, landing)->depths.stack) &&
	    (step_of(walk, from)->depths.frame == UNKNOWN_DEPTH ||
	     step_of(walk, from)->depths.frame != step_of(walk, landing)->depths.frame))
		return;
	step_of(walk, from)->is_followed = false;
	walk_connect(walk, from, to, unwinds ? EDGE_UNWIND : EDGE_NEXT);
	step_of(walk, from)->is_followed = true;
}

static bool resume_waiting(struct walk *walk)
{
	for (int priority = 0; priority < PRIORITY_COUNT; priority++) {
		if (!walk->waiting[priority].count)
			continue;
		leave_call(walk, walk->waiting[priority].items[--walk->waiting[priority].count],
			   priority >= UNWINDING);
		return true;
	}
	return false;
}

static void walk_function(struct walk *walk, uint64_t address)
{
	struct function_bounds bounds;

	if (!elf_file_function_at(walk->file->elf, address, &bounds) ||
	    bounds.range.address != address || callee_is_stub(walk->file, address)) {
		walk_fail(walk, "no function is known to start there", address);
		return;
	}
	walk->flow->symbol = bounds.symbol;
	walk_add_part(walk, bounds.range);
	if (walk_is_going(walk))
		walk_reach(walk, NO_STEP, 0, (struct depths){0, UNKNOWN_DEPTH});
	while (walk_is_going(walk)) {
		if (walk->pending.count)
			follow(walk, walk->pending.items[--walk->pending.count]);
		else if (!resume_waiting(walk) && !walk_reach_unreached(walk))
			break;
	}
	ARRAY_EACH(part, &walk->flow->parts)
		if (walk->unresolved.count)
			walk_note_unnamed_code(walk, part->range.address + part->range.size);
	if (!walk->file->effort_left)
		walk_fail(walk, TOO_MUCH_WORK, address);
	if (walk_is_going(walk) && walk->flow->has_hidden_edges)
		walk_check_for_data(walk);
	if (walk_is_going(walk))
		stack_review(walk->flow);
}

int flow_build(struct code_file *file, uint64_t address, struct flow **flow)
{
	struct walk walk = {
		.file = file, .flow = calloc(1, sizeof(**flow)), .call_depth = INT32_MAX};

	if (!walk.flow)
		return -ENOMEM;
	walk.flow->file = file;
	walk_function(&walk, address);
	ARRAY_FREE(&walk.pads.all);
	ARRAY_FREE(&walk.pending);
	ARRAY_FREE(&walk.unresolved);
	for (int priority = 0; priority < PRIORITY_COUNT; priority++)
		ARRAY_FREE(&walk.waiting[priority]);
	if (walk.status)
		flow_free(walk.flow);
	else
		*flow = walk.flow;
	return walk.status;
}

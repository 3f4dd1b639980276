/* Adds the edges of a flow, and carries stack depths along them. */
#include "probes/known_functions.h"
#include "probes/stack.h"
#include "probes/walk.h"

bool depths_disagree(int32_t one, int32_t other)
{
	return one != other && one != UNKNOWN_DEPTH && other != UNKNOWN_DEPTH;
}

/* A depth changes at most once, to unknown, so no step is visited more than three times. */
void walk_reach(struct walk *walk, uint32_t from, uint32_t to, struct depths depths)
{
	struct step *step = step_of(walk, to);

	if (!step->is_reached) {
		step->is_reached = true;
		step->found_from = from;
	} else {
		/* With a frame pointer, alloca may well run on one path only. */
		if (depths_disagree(depths.stack, step->depths.stack) &&
		    depths.frame == UNKNOWN_DEPTH)
			walk->flow->has_conflicting_depths = true;
		if (depths.stack != step->depths.stack)
			depths.stack = UNKNOWN_DEPTH;
		if (depths.frame != step->depths.frame)
			depths.frame = UNKNOWN_DEPTH;
		if (depths.stack == step->depths.stack && depths.frame == step->depths.frame)
			return;
	}
	step->depths = depths;
	NOTE(walk, &walk->pending, to);
}

void walk_connect(struct walk *walk, uint32_t from, uint32_t to, enum edge_kind kind)
{
	struct flow *flow = walk->flow;
	bool is_known = false;

	/* A step that is visited again only passes its depths on; a table repeats its targets. */
	if (step_of(walk, from)->is_followed)
		is_known = true;
	else if (kind == EDGE_TABLE && step_of(walk, to)->last_edge != NO_EDGE)
		is_known = flow_edge(flow, step_of(walk, to)->last_edge)->from == from;
	if (!is_known) {
		NOTE(walk, &flow->edges,
		     (struct edge){from, to, step_of(walk, to)->last_edge, kind});
		if (walk->status)
			return;
		step_of(walk, to)->last_edge = flow->edges.count - 1;
	}
	walk_reach(walk, from, to, stack_after(walk->flow, step_of(walk, from)));
}

void walk_add_tail(struct walk *walk, uint32_t from, struct callee callee)
{
	if (!step_of(walk, from)->is_followed)
		NOTE(walk, &walk->flow->tails, (struct outgoing_call){from, callee});
}

bool walk_starts_function(struct walk *walk, uint64_t address)
{
	struct function_bounds bounds;

	return callee_is_stub(walk->file, address) ||
	       (elf_file_function_at(walk->file->elf, address, &bounds) &&
		bounds.range.address == address && !known_cold_part(bounds.symbol));
}

/*
 * Compilers point unreachable cases at padding. Any other code there is a function whose symbol has
 * no size.
 */
static bool is_padding(struct walk *walk, uint64_t address)
{
	struct instruction instruction;

	return !code_file_decode(walk->file, address, &instruction) ||
	       instruction.traits & TRAIT_NOP;
}

void walk_note_unnamed_code(struct walk *walk, uint64_t address)
{
	struct function_bounds bounds;

	if (elf_file_function_at(walk->file->elf, address, &bounds) && !bounds.symbol &&
	    !is_padding(walk, address))
		walk->flow->may_hide_tail = true;
}

void walk_jump(struct walk *walk, uint32_t from, uint64_t target, enum edge_kind kind)
{
	int32_t depth = stack_after(walk->flow, step_of(walk, from)).stack;
	struct callee callee;
	uint32_t to;

	if (!flow_part_at(walk->flow, target)) {
		if ((depth == 0 || callee_is_stub(walk->file, target)) &&
		    walk_starts_function(walk, target)) {
			callee = callee_at(walk->file, target);
			if (depth == 0 || depth == UNKNOWN_DEPTH)
				walk_add_tail(walk, from, callee);
			else if (!known_never_returns(callee.symbol))
				walk_fail(walk, "it leaves with its frame still on the stack",
					  target);
			return;
		}
		if (walk_is_past_a_part(walk, target) && (depth || is_padding(walk, target))) {
			walk_note_unnamed_code(walk, target);
			return;
		}
	}
	to = walk_enter(walk, target);
	if (to != NO_STEP)
		walk_connect(walk, from, to, kind);
}

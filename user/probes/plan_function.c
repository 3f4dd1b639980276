/* A function, from entry to return: which of its bodies count. */
#include "probes/body.h"
#include "probes/known_functions.h"
#include "probes/references.h"

/* A body that only passes its calls on to a clone, which counts them. */
static bool is_thunk(const struct planner *planner, const struct flow *flow)
{
	const struct callee *callee =
		flow->tails.count == 1 ? &flow->tails.items[0].callee : nullptr;

	if (!callee || flow->returns.count || flow->calls.count || callee->kind != CALLEE_LOCAL)
		return false;
	ARRAY_EACH(body, &planner->match->begins)
		if (body->address == callee->address)
			return !body->is_part;
	return false;
}

/* A wrapper that jumps to setjmp is setjmp. */
static bool ends_unmeasurably(struct planner *planner, const struct flow *flow)
{
	ARRAY_EACH(tail, &flow->tails) {
		const char *reason = known_unmeasurable(tail->callee.symbol);

		if (reason && !known_never_returns(tail->callee.symbol)) {
			planner_refuse(planner, "it ends in a jump to %s: %s", tail->callee.symbol,
				       reason);
			return true;
		}
	}
	return false;
}

static const char *advice_on_inlining(const struct planner *planner)
{
	return elf_file_has_dwarf(planner->file->elf) ? "mark it noinline"
						      : "build with -g, or mark it noinline";
}

static void note_uncounted_parts(struct planner *planner)
{
	struct function_bounds caller;

	ARRAY_EACH(body, &planner->match->begins) {
		if (body->is_part &&
		    references_find_outside_caller(planner, body->address, &caller)) {
			planner_miss(
				planner,
				"its first part was inlined into %s, and those calls are not counted; %s",
				caller.symbol ?: "another function", advice_on_inlining(planner));
			return;
		}
	}
}

void plan_function(struct planner *planner)
{
	const struct region_match *match = planner->match;
	bool has_head = false;

	ARRAY_EACH(body, &match->begins)
		has_head |= !body->is_part;
	planner->plan->is_leaf = !match->instances.count;
	ARRAY_EACH(body, &match->begins) {
		const struct flow *flow;

		/*
		 * A .part runs inside a call that the function's head, or an inlined copy, began.
		 */
		if (body->is_part && (has_head || match->instances.count))
			continue;
		flow = planner_function(planner, body->address);
		if (!flow || ends_unmeasurably(planner, flow))
			return;
		if (is_thunk(planner, flow))
			continue;
		planner->plan->is_leaf &= !flow->calls.count && !flow->tails.count;
		body_plan(planner, flow, body);
	}
	if (match->instances.count)
		plan_inlined_copies(planner);
	else if (has_head)
		note_uncounted_parts(planner);
	else if (match->begins.count)
		planner_miss(
			planner,
			"its first part was inlined into every caller, and calls that end there are not counted; %s",
			advice_on_inlining(planner));
}

/* A function, from entry to return: which of its bodies count, and how each one's end is seen. */
#include "probes/argument.h"
#include "probes/call_graph.h"
#include "probes/entry.h"
#include "probes/exits.h"
#include "probes/hazards.h"
#include "probes/known_functions.h"
#include "probes/references.h"

struct verdict {
	unsigned hazards;
	const char *objection; /* to a uretprobe, or NULL */
	bool is_mild;	       /* a uretprobe would harm nothing, so it serves where exits cannot */
};

static struct verdict judge(struct planner *planner, const struct flow *flow)
{
	struct callee self = {CALLEE_LOCAL, flow_instruction(flow, 0)->address, flow->symbol};
	struct verdict verdict = {
		.hazards = hazards_for_code(flow->file->elf,
					    planner->options->hazards | flow->file->own_hazards)};
	struct surroundings surroundings = {};

	if (planner->match->is_go)
		verdict.hazards |= HAZARD_MOVES_STACKS;
	if (!(verdict.hazards & ~HAZARD_UNWINDS))
		surroundings = call_graph_survey(planner, flow->file, self.address);
	if (surroundings.switches_stacks)
		verdict.hazards |= HAZARD_SWITCHES_STACKS;
	if (verdict.hazards & ~HAZARD_UNWINDS ||
	    (verdict.hazards && call_graph_may_unwind(planner, flow->file, self)))
		verdict.objection = hazards_text(verdict.hazards);
	else if (call_graph_needs_return_address(planner, flow->file, self))
		verdict.objection = "it may depend on its return address";
	else if (!flow->returns.count && !flow->tails.count)
		verdict.objection = "it never returns";
	else if (surroundings.recurses)
		verdict = (struct verdict){verdict.hazards, "it may recurse", true};
	else if (known_long_lived(flow->symbol))
		verdict = (struct verdict){verdict.hazards, "it lasts as long as its thread", true};
	else if (planner->options->hazards & HAZARD_LONG_CALL)
		verdict = (struct verdict){verdict.hazards, "a call has lasted long", true};
	return verdict;
}

static void add_entry(struct planner *planner, const struct flow *flow,
		      const struct code_point *body, struct spot spot)
{
	struct site *site = planner_add(planner, flow, spot, SITE_ENTRY);

	if (!site)
		return;
	site->action.return_slot = flow->return_slot;
	if (!body->is_clone && !body->is_part)
		argument_of_function(planner, body->address, &site->action);
}

/* What a call costs with the sites from `first` on, in emulated probes, on its dearest path. */
static int cost_of(const struct plan *plan, size_t first)
{
	enum {
		EMULATED = 1,
		STEPPED = 10
	};
	const struct site *entry = &plan->sites.items[first];
	int end = 0;

	for (const struct site *site = entry + 1; site < plan->sites.items + plan->sites.count;
	     site++) {
		int cost = site->action.flags & SITE_STEPPED ? STEPPED : EMULATED;

		if (site->action.role != SITE_EXIT) /* other functions' callers would pay too */
			cost = 2 * STEPPED;
		else if (site->address == entry->address)
			cost = 0;
		end = cost > end ? cost : end;
	}
	return end + (entry->action.flags & SITE_STEPPED ? STEPPED : EMULATED);
}

/* Whether exits are worth their sites although a uretprobe is safe. */
static bool exits_are_cheaper(const struct planner *planner, const struct flow *flow, size_t first,
			      struct spot hook)
{
	int exits = cost_of(planner->plan, first);
	int hooked = flow_instruction(flow, hook.step)->traits & TRAIT_EMULATED ? 2 : 11;

	/* On x86-64 a uretprobe returns through a system call, which is cheaper than a trap. */
	return flow->file->architecture->link == NO_REGISTER ? exits < hooked : exits <= hooked;
}

static void plan_body(struct planner *planner, const struct flow *flow,
		      const struct code_point *body)
{
	struct slide_limits limits = {.registers = argument_registers(planner),
				      .may_share_return = true};
	struct plan *plan = planner->plan;
	size_t first = plan->sites.count;
	struct error obstacle = {};
	struct spot entry, hook;
	struct verdict verdict;
	bool has_exits = false;

	if (!entry_find(planner, flow, limits, &entry))
		return;
	verdict = judge(planner, flow);
	limits = (struct slide_limits){.registers = limits.registers, .keeps_return_address = true};
	hook = spot_at(entry.step ? entry_slide(flow, 0, limits) : 0);
	if (hook.step > entry.step)
		verdict = (struct verdict){
			verdict.hazards,
			verdict.objection ?: "a uretprobe cannot take its first instruction",
			false};
	add_entry(planner, flow, body, entry);
	if (verdict.objection || !flow->tails.count)
		has_exits = exits_add(planner, flow, verdict.hazards, &obstacle);
	if (planner->status)
		return;
	if (has_exits && (verdict.objection || exits_are_cheaper(planner, flow, first, hook))) {
		plan->why = verdict.objection ?: "its exits cost no more than a uretprobe";
	} else if (!verdict.objection || verdict.is_mild) {
		plan->sites.count = first;
		add_entry(planner, flow, body, hook);
		planner_add(planner, flow, hook, SITE_RETURN);
		plan->why = plan->why
				    ?: verdict.objection
				       ? "its exits would be better, but cannot be probed"
				       : "nothing rules out a uretprobe";
	} else {
		planner_refuse(planner, "%s, and a uretprobe is ruled out: %s", obstacle.text,
			       verdict.objection);
	}
}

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

static void note_uncounted_parts(struct planner *planner)
{
	struct function_bounds caller;

	ARRAY_EACH(body, &planner->match->begins) {
		if (body->is_part && references_find_stranger(planner, body->address, &caller)) {
			planner_miss(
				planner,
				"its first part was inlined into %s, and those calls are not counted; build with -g, or mark it noinline",
				caller.symbol ?: "another function");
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
	planner->plan->is_leaf = !match->pieces.count;
	ARRAY_EACH(body, &match->begins) {
		const struct flow *flow;

		/* A part runs within a call that its head, or an inlined copy of that, has begun.
		 */
		if (body->is_part && (has_head || match->pieces.count))
			continue;
		flow = planner_function(planner, body->address);
		if (!flow || ends_unmeasurably(planner, flow))
			return;
		if (is_thunk(planner, flow))
			continue;
		planner->plan->is_leaf &= !flow->calls.count && !flow->tails.count;
		plan_body(planner, flow, body);
	}
	if (match->pieces.count)
		plan_inlined_copies(planner);
	else if (has_head)
		note_uncounted_parts(planner);
	else if (match->begins.count)
		planner_miss(
			planner,
			"its first part was inlined into every caller, and calls that end there are not counted; build with -g, or mark it noinline");
}

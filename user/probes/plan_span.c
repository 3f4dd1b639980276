/* Regions between two points: a pair of functions, USDT probes, markers. */
#include "probes/argument.h"
#include "probes/entry.h"
#include "probes/known_functions.h"
#include "probes/references.h"

#include <inttypes.h>

static void add_function(struct planner *planner, const struct code_point *point,
			 enum site_role role, const struct flow **unused, bool *is_used)
{
	struct slide_limits limits = {.registers =
					      role == SITE_BEGIN ? argument_registers(planner) : 0};
	const struct flow *flow = planner_function(planner, point->address);
	struct site *site;
	struct spot spot;

	if (!flow || !entry_find(planner, flow, limits, &spot))
		return;
	site = planner_add(planner, flow, spot, role);
	if (site && role == SITE_BEGIN && !point->is_clone && !point->is_part)
		argument_of_function(planner, point->address, &site->action);
	*is_used = *is_used || references_exist(planner, flow);
	*unused = *is_used ? nullptr : flow;
}

static void add_side(struct planner *planner, const struct code_point *points, size_t count,
		     enum site_role role)
{
	const struct flow *unused = nullptr;
	bool has_head = false, is_used = false;

	for (size_t i = 0; i < count; i++)
		has_head |= !points[i].is_part;
	for (size_t i = 0; i < count; i++)
		if (!points[i].is_part || !has_head)
			add_function(planner, &points[i], role, &unused, &is_used);
	if (unused)
		planner_miss(planner, "nothing calls %s: " DELETED_CALLS_ADVICE,
			     unused->symbol ?: "one of the two functions");
}

void plan_pair(struct planner *planner)
{
	const struct region_match *match = planner->match;

	ARRAY_EACH(end, &match->ends)
		if (references_is_body(match, end->address))
			planner_refuse(planner,
				       "both functions are the same code (at 0x%" PRIx64
				       "); if the linker folded them, give them different bodies",
				       end->address);
	add_side(planner, match->begins.items, match->begins.count, SITE_BEGIN);
	add_side(planner, match->ends.items, match->ends.count, SITE_END);
	planner->plan->why = "it runs from the entry of one function to that of another";
}

static bool ends_in(const struct planner *planner, const struct flow *flow)
{
	ARRAY_EACH(end, &planner->match->ends)
		if (code_file_spend(planner->file, 1) && flow_part_at(flow, end->address))
			return true;
	return false;
}

/* Gives a static probe the stack position of the call around it, where that can be known. */
static void anchor(struct planner *planner, struct site *site)
{
	struct function_bounds bounds;
	const struct flow *flow;
	uint32_t step;

	if (!elf_file_function_at(planner->file->elf, site->address, &bounds) ||
	    known_cold_part(bounds.symbol) || elf_file_facts(planner->file->elf)->is_go)
		return;
	flow = planner_flow(planner, planner->file, bounds.range.address);
	step = flow && !flow->flaw && !flow->has_conflicting_depths
		       ? flow_step_at(flow, site->address)
		       : NO_STEP;
	if (step == NO_STEP || flow->steps.items[step].depths.stack == UNKNOWN_DEPTH)
		return;
	site->action.stack_moved = flow->steps.items[step].depths.stack;
	if (site->action.role == SITE_BEGIN && ends_in(planner, flow))
		planner_anchor(flow, site);
}

struct site *plan_static_probe(struct planner *planner, const struct code_point *point,
			       enum site_role role)
{
	struct instruction nop;
	struct site *site;

	if (!code_file_decode(planner->file, point->address, &nop) || !(nop.traits & TRAIT_NOP) ||
	    nop.traits & TRAIT_UNPROBEABLE) {
		planner_refuse(planner,
			       "its note points at 0x%" PRIx64
			       ", where there is no nop that takes a uprobe",
			       point->address);
		return nullptr;
	}
	site = planner_add_at(planner, planner->file, &nop, role);
	if (!site)
		return nullptr;
	if (planner->match->shape == SHAPE_USDT)
		anchor(planner, site);
	if (role == SITE_BEGIN)
		argument_of_note(planner, point->arguments, &site->action);
	if (point->semaphore &&
	    (point->semaphore % sizeof(uint16_t) ||
	     !elf_file_offset(planner->file->elf, point->semaphore, &site->semaphore_offset)))
		planner_refuse(planner,
			       "its semaphore (at 0x%" PRIx64
			       ") is not an aligned part of the file",
			       point->semaphore);
	return site;
}

void plan_static_probes(struct planner *planner)
{
	ARRAY_EACH(point, &planner->match->begins)
		plan_static_probe(planner, point, SITE_BEGIN);
	ARRAY_EACH(point, &planner->match->ends)
		plan_static_probe(planner, point, SITE_END);
	planner->plan->why = "it runs between static probes";
}

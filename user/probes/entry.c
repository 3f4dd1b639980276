#include "probes/entry.h"

#include "base/cleanup.h"
#include "probes/go.h"
#include "probes/references.h"

#include <inttypes.h>

enum {
	NEIGHBOURHOOD = 256, /* bytes */
	CALLERS_LIMIT = 256,
};

static bool is_entered_from(struct planner *planner, const struct flow *flow,
			    struct code_range near, struct code_range passed)
{
	const uint8_t *bytes = elf_file_bytes(flow->file->elf, near.address, near.size);
	uint64_t at = 0, target;

	while (bytes && flow->file->architecture->next_branch(bytes, near, &at, &target)) {
		struct function_bounds bounds;
		const struct flow *neighbour;
		uint32_t step;

		if (!range_contains(passed, target) || flow_step_at(flow, target) == NO_STEP ||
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
	struct code_range own = flow->parts.items[0].range;
	struct code_range passed = {own.address + 1,
				    flow_instruction(flow, last)->address - own.address};

	return is_entered_from(planner, flow,
			       code_file_around(flow->file, own.address, NEIGHBOURHOOD), passed) ||
	       is_entered_from(planner, flow,
			       code_file_around(flow->file, own.address + own.size, NEIGHBOURHOOD),
			       passed);
}

const struct instruction *entry_loop_branch(const struct planner *planner, const struct flow *flow)
{
	FLOW_EACH_EDGE_INTO(edge, flow, 0)
		if (!planner->match->is_go || !go_is_restart(flow, edge->from))
			return flow_instruction(flow, edge->from);
	return nullptr;
}

static void refuse_loop(struct planner *planner, const struct flow *flow, const char *further)
{
	planner_refuse(planner,
		       "it branches back to its first instruction (at 0x%" PRIx64
		       "), so a probe there would count a call more than once%s",
		       entry_loop_branch(planner, flow)->address, further);
}

static bool add_in_caller(struct planner *planner, const struct caller *caller)
{
	const struct instruction *branch = flow_instruction(caller->flow, caller->step);
	bool is_call = instruction_is_call(branch);
	struct site *site;

	if (branch->traits & TRAIT_UNPROBEABLE ||
	    (branch->transfer == TRANSFER_BRANCH && branch->condition == CONDITION_ALWAYS))
		return false;
	site = planner_add_at(planner, caller->flow->file, branch, SITE_CALL);
	if (site) {
		site->action.condition = branch->condition;
		site->action.call_length = is_call ? branch->length : 0;
		if (is_call && caller->flow->file->architecture->link == NO_REGISTER)
			site->action.stack_moved = -(int)sizeof(uint64_t);
	}
	return true;
}

static bool can_look_up_symbols(const struct plan_options *options)
{
	for (size_t i = 0; i < options->file_count; i++)
		if (elf_file_imports(options->files[i]->elf, "dlsym"))
			return true;
	return false;
}

void entry_add_in_callers(struct planner *planner, const struct flow *flow)
{
	CLEANUP(callers_free) struct callers callers;
	bool is_whole;

	callers_find(planner, flow, CALLERS_LIMIT, &callers);
	callers_add_importers(planner, flow, 0, &callers);
	is_whole = callers_are_known(&callers, flow) && callers.calls.count + callers.jumps.count;
	ARRAY_EACH(call, &callers.calls)
		is_whole = is_whole && add_in_caller(planner, call);
	ARRAY_EACH(jump, &callers.jumps)
		is_whole = is_whole && add_in_caller(planner, jump);
	if (!is_whole)
		refuse_loop(planner, flow, ", and not all of its callers can be found and probed");
	else if (callers.is_exported && can_look_up_symbols(planner->options))
		planner_miss(planner, "it starts with a loop, so it is counted in its callers, "
				      "which misses any call through dlsym");
}

bool entry_find(struct planner *planner, const struct flow *flow, struct slide_limits limits,
		struct spot *spot)
{
	uint32_t check = planner->match->is_go ? go_stack_check(flow) : NO_STEP;
	uint32_t first = check == NO_STEP ? 0 : check + 1;

	if (entry_loop_branch(planner, flow)) {
		refuse_loop(planner, flow, "");
		return false;
	}
	if (first && flow_instruction(flow, check)->condition != CONDITION_ALWAYS) {
		*spot = spot_on_edge(flow, &(struct edge){.from = check, .kind = EDGE_NEXT});
		return true;
	}
	*spot = spot_at(first && !flow_has_one_way_in(flow, first)
				? NO_STEP
				: slide_forward(flow, first, limits));
	if (!first && spot->step && spot->step != NO_STEP &&
	    has_side_entrance(planner, flow, spot->step))
		spot->step = flow_instruction(flow, 0)->traits & TRAIT_UNPROBEABLE ? NO_STEP : 0;
	if (spot->step == NO_STEP)
		planner_refuse(planner,
			       "its first instruction (%s) is one that a uprobe cannot take",
			       flow_instruction(flow, first)->mnemonic);
	return spot->step != NO_STEP;
}

#include "probes/extent.h"

#include "base/cleanup.h"
#include "probes/ifunc_choices.h"
#include "probes/known_functions.h"
#include "probes/references.h"
#include "probes/span_code.h"
#include "probes/tail_graph.h"

#include <stdio.h>

static void add_body_range(struct planner *planner, struct code_range range, struct extent *extent)
{
	planner_check(planner, ARRAY_ADD(&extent->ranges, {range, UINT64_MAX, .is_body = true}));
}

/* The analysis may have stopped before it came to the cold part. */
static void add_cold_part(struct planner *planner, const char *symbol, struct extent *extent)
{
	struct function_bounds cold;
	AUTO_FREE char *name = nullptr;

	if (asprintf(&name, "%s.cold", symbol) < 0) {
		name = nullptr;
		planner->status = -ENOMEM;
	} else if (elf_file_function_named(planner->file->elf, name, &cold)) {
		add_body_range(planner, cold.range, extent);
	}
}

static size_t pointer_jumps(const struct flow *flow)
{
	size_t count = 0;

	ARRAY_EACH(tail, &flow->tails)
		count += tail->callee.kind == CALLEE_UNKNOWN;
	return count;
}

/* Whether it only passes its calls on through a pointer, and may itself be called through one. */
static bool leaves_no_trace(struct planner *planner, const struct flow *flow)
{
	CLEANUP(callers_free) struct callers callers = {};

	if (flow->flaw || flow->returns.count || flow->calls.count || !flow->tails.count ||
	    pointer_jumps(flow) < flow->tails.count)
		return false;
	callers_find(planner, flow, 0, &callers);
	return callers_may_use_pointer(&callers, flow);
}

static bool is_between_pointers(struct planner *planner, const struct flow *flow)
{
	CLEANUP(tail_graph_free) struct tail_graph after = {};
	CLEANUP(tail_graph_free) struct tail_graph before = {};

	tail_graph_add_from(planner, flow, &after);
	if (after.pointer_jumpers)
		tail_graph_find_to(planner, flow, &before);
	return before.entries || before.is_incomplete;
}

static bool add_body(struct planner *planner, uint64_t address, struct extent *extent)
{
	const struct flow *flow = planner_flow(planner, planner->file, address);
	struct function_bounds bounds;

	if (!flow || !elf_file_function_at(planner->file->elf, address, &bounds) ||
	    bounds.range.address != address || known_may_be_copied(bounds.symbol) ||
	    leaves_no_trace(planner, flow))
		return false;
	planner_check(planner, ARRAY_ADD(&extent->ranges, {bounds.range, UINT64_MAX, true,
							   is_between_pointers(planner, flow)}));
	for (size_t i = 1; i < flow->parts.count; i++)
		if (flow_part_is_borrowed(flow, &flow->parts.items[i]))
			extent->has_tail_jumps = true;
		else
			add_body_range(planner, flow->parts.items[i].range, extent);
	if (flow->flaw && bounds.symbol)
		add_cold_part(planner, bounds.symbol, extent);
	extent->has_tail_jumps |= flow->tails.count || flow->flaw;
	return true;
}

static void add_whole(struct planner *planner, const struct code_range *ranges, size_t count,
		      struct extent *extent)
{
	uint64_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += ranges[i].size;
	for (size_t i = 0; i < count; i++)
		planner_check(planner,
			      ARRAY_ADD(&extent->ranges, {.range = ranges[i], .whole_size = size}));
}

static bool add_code(struct planner *planner, struct extent *extent)
{
	const struct region_match *match = planner->match;
	CLEANUP(range_set_free) struct range_set span = {};

	if (match->shape != SHAPE_FUNCTION && match->shape != SHAPE_LINES) {
		if (!span_code_find(planner, &span))
			return false;
		add_whole(planner, span.all.items, span.all.count, extent);
		return true;
	}
	ARRAY_EACH(body, &match->begins)
		if (!add_body(planner, body->address, extent))
			return false;
	ARRAY_EACH(instance, &match->instances)
		add_whole(planner, instance->ranges.items, instance->ranges.count, extent);
	extent->has_tail_jumps |= match->instances.count;
	return true;
}

int extent_find(struct code_file *file, const struct region_match *match, struct extent *extent)
{
	CLEANUP(plan_free) struct plan plan = {};
	struct plan_options options = {.files = &file, .file_count = 1};
	struct planner planner = {file, match, &options, &plan, 0};
	struct region_match chosen = *match;

	*extent = (struct extent){};
	if (match->refusal)
		return 0;
	chosen.begins = chosen.ends = (code_points){};
	code_file_refresh(file);
	ifunc_choices_expand(&planner, &chosen);
	planner.match = &chosen;
	if (plan.refusal || !add_code(&planner, extent) || planner.status)
		extent_free(extent);
	ARRAY_FREE(&chosen.begins);
	ARRAY_FREE(&chosen.ends);
	return planner.status;
}

void extent_free(struct extent *extent)
{
	ARRAY_FREE(&extent->ranges);
	extent->has_tail_jumps = false;
}

#include "probes/span_code.h"

#include "base/cleanup.h"
#include "probes/reference_index.h"
#include "probes/references.h"

enum {
	BOUNDS_LIMIT = 1024
};

/* The instruction at which a span begins or ends. */
struct bound {
	const struct flow *flow;
	uint32_t step;
	bool is_end;
};

struct bounds {
	ARRAY(struct bound) all;
};

enum step_role : uint8_t {
	STEP_BEGINS = 1 << 0,
	STEP_ENDS = 1 << 1,
	STEP_IS_INSIDE = 1 << 2,
};

static bool add_bound(struct planner *planner, struct bound bound, struct bounds *bounds)
{
	return bound.flow && !bound.flow->flaw && !bound.flow->has_hidden_edges &&
	       bounds->all.count < BOUNDS_LIMIT &&
	       planner_check(planner, ARRAY_ADD(&bounds->all, bound));
}

static bool add_bound_at(struct planner *planner, uint64_t address, bool is_end,
			 struct bounds *bounds)
{
	struct bound bound = {.is_end = is_end};

	return planner_check(planner,
			     code_file_step(planner->file, address, &bound.flow, &bound.step)) &&
	       add_bound(planner, bound, bounds);
}

/* A jump to the begin would leave the function with the span open. */
static bool add_calls(struct planner *planner, const struct code_point *point, bool is_end,
		      struct bounds *bounds)
{
	const struct flow *function = planner_flow(planner, planner->file, point->address);
	CLEANUP(callers_free) struct callers callers = {};
	bool is_known;

	if (!function || function->flaw)
		return false;
	callers_find(planner, function, BOUNDS_LIMIT, &callers);
	is_known = callers_are_known(&callers, function) && (is_end || !callers.jumps.count);
	ARRAY_EACH(call, &callers.calls)
		is_known &=
			add_bound(planner, (struct bound){call->flow, call->step, is_end}, bounds);
	ARRAY_EACH(jump, &callers.jumps)
		is_known &=
			add_bound(planner, (struct bound){jump->flow, jump->step, true}, bounds);
	return is_known;
}

/*
 * A marker's probe is in a stub. In the marked function it stands where the address of its mark is
 * computed. The end of REGIONSTAT_SCOPE has no such instruction.
 */
static bool add_mark_uses(struct planner *planner, const struct code_point *point, bool is_end,
			  struct bounds *bounds)
{
	const struct reference_index *index;
	const struct address_pair *uses;
	size_t count;

	if (!planner_check(planner, reference_index_of(planner->file, &index)))
		return false;
	uses = address_map_find(&index->pointers, point->semaphore);
	count = address_map_count(&index->pointers, point->semaphore);
	for (size_t i = 0; i < count; i++)
		if (!add_bound_at(planner, uses[i].value, is_end, bounds))
			return false;
	return count;
}

static bool add_point(struct planner *planner, const struct code_point *point, bool is_end,
		      struct bounds *bounds)
{
	switch (planner->match->shape) {
	case SHAPE_PAIR:
		return add_calls(planner, point, is_end, bounds);
	case SHAPE_MARKER:
		return add_mark_uses(planner, point, is_end, bounds);
	default:
		return add_bound_at(planner, point->address, is_end, bounds);
	}
}

/* Goes back from the ends as far as the begins. `pending` has room for each step. */
static bool mark_inside(const struct flow *flow, enum step_role *roles, uint32_t *pending)
{
	size_t count = 0;

	for (uint32_t step = 0; step < flow->steps.count; step++)
		if (roles[step] & STEP_ENDS)
			pending[count++] = step;
	while (count) {
		uint32_t step = pending[--count];

		if (!step)
			return false;
		FLOW_EACH_EDGE_INTO(edge, flow, step) {
			if (roles[edge->from] & STEP_ENDS)
				return false;
			if (!roles[edge->from])
				pending[count++] = edge->from;
			roles[edge->from] |= STEP_IS_INSIDE;
		}
	}
	return true;
}

static bool add_spans_in(struct planner *planner, const struct flow *flow,
			 const struct bounds *bounds, struct range_set *code)
{
	AUTO_FREE enum step_role *roles = calloc(flow->steps.count, sizeof(*roles));
	AUTO_FREE uint32_t *pending = calloc(flow->steps.count, sizeof(*pending));

	if (!roles || !pending)
		return planner_check(planner, -ENOMEM);
	ARRAY_EACH(bound, &bounds->all)
		if (bound->flow == flow)
			roles[bound->step] |= bound->is_end ? STEP_ENDS : STEP_BEGINS;
	if (!mark_inside(flow, roles, pending))
		return false;
	for (uint32_t step = 0; step < flow->steps.count; step++) {
		const struct instruction *instruction = flow_instruction(flow, step);

		if (roles[step] & STEP_IS_INSIDE)
			planner_check(planner,
				      range_set_add(code, instruction->address,
						    instruction->address + instruction->length));
		else if (roles[step] & STEP_BEGINS)
			return false;
	}
	return true;
}

static bool is_first_in_flow(const struct bounds *bounds, const struct bound *bound)
{
	const struct bound *first = bounds->all.items;

	while (first->flow != bound->flow)
		first++;
	return first == bound;
}

bool span_code_find(struct planner *planner, struct range_set *code)
{
	const struct region_match *match = planner->match;
	bool is_found = match->begins.count && match->ends.count && !match->missing;
	struct bounds bounds = {};

	ARRAY_EACH(begin, &match->begins)
		is_found = is_found && add_point(planner, begin, false, &bounds);
	ARRAY_EACH(end, &match->ends)
		is_found = is_found && add_point(planner, end, true, &bounds);
	ARRAY_EACH(bound, &bounds.all)
		if (is_found && is_first_in_flow(&bounds, bound))
			is_found = add_spans_in(planner, bound->flow, &bounds, code);
	ARRAY_FREE(&bounds.all);
	range_set_finish(code);
	return is_found;
}

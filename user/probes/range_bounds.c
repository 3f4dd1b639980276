#include "probes/range_bounds.h"

#include "base/cleanup.h"
#include "probes/loops.h"
#include "probes/range_steps.h"
#include "probes/slide.h"

struct search {
	const struct flow *flow;
	uint8_t *sides; /* enum side, for each step */
	struct range_bounds *bounds;
	int status;
};

static void reject(struct search *search, const char *reason)
{
	search->bounds->problem = search->bounds->problem ?: reason;
}

static uint32_t find_start(struct search *search, bool is_inlined)
{
	const struct flow *flow = search->flow;
	uint32_t start = search->sides[0] ? 0 : NO_STEP;

	ARRAY_EACH(edge, &flow->edges) {
		if (search->sides[edge->from] || !search->sides[edge->to])
			continue;
		if ((start != NO_STEP && start != edge->to) || edge->kind == EDGE_UNWIND)
			reject(search,
			       "the compiler mixed it with other code, so it has several ways in");
		start = edge->to;
	}
	if (start == NO_STEP) {
		reject(search, "none of its code is ever reached");
		return start;
	}
	FLOW_EACH_EDGE_INTO(edge, flow, start)
		if (!start || (is_inlined && search->sides[edge->from]))
			reject(search,
			       "a loop leads back to its start, so passes cannot be told apart");
	return start;
}

static void add(struct search *search, struct spot spot, enum side side)
{
	if (spot.step == NO_STEP ||
	    flow_instruction(search->flow, spot.step)->traits & TRAIT_UNPROBEABLE)
		reject(search, "a uprobe cannot take an instruction at its bounds");
	else if (side == INSIDE ? ARRAY_ADD(&search->bounds->begins, spot)
				: ARRAY_ADD(&search->bounds->ends, spot))
		search->status = -ENOMEM;
}

/* Moves the probe forward to an emulated instruction, but not across a boundary. */
static struct spot slide(const struct search *search, uint32_t step)
{
	uint32_t cheaper = slide_forward(search->flow, step, (struct slide_limits){});

	for (uint32_t passed = step; cheaper != NO_STEP && passed <= cheaper; passed++)
		if (search->sides[passed] != search->sides[step])
			return spot_at(step);
	return spot_at(cheaper);
}

static bool makes_calls(const struct search *search)
{
	ARRAY_EACH(call, &search->flow->calls)
		if (search->sides[call->step])
			return true;
	return false;
}

/*
 * A probe on a loop's branch would trap in every iteration. So the end goes after the loop, even if
 * other paths join there: an end does nothing for a thread that is not in the region. That is
 * unsafe only if the region makes calls, which could recurse.
 */
static void add_past_loop(struct search *search, const struct edge *edge)
{
	if (search->sides[edge->to] || makes_calls(search) ||
	    loop_starts_at(search->flow, edge->to))
		reject(search,
		       "one of its bounds is a loop's branch, where a probe would be hit in every round");
	else
		add(search, spot_at(edge->to), OUTSIDE);
}

static void add_on_edge(struct search *search, const struct edge *edge)
{
	const struct instruction *from = flow_instruction(search->flow, edge->from);
	enum side side = search->sides[edge->to];

	/*
	 * A probe fires before its instruction, so that instruction is counted on the other side.
	 */
	if (loop_contains(search->flow, edge->from, search->sides))
		add_past_loop(search, edge);
	else if (from->transfer == TRANSFER_JUMP || from->condition != CONDITION_ALWAYS ||
		 range_steps_is_filler(search->flow, edge->from))
		add(search, spot_on_edge(search->flow, edge), side);
	else
		reject(search,
		       "other paths join it at its bounds, with no instruction to tell them apart");
}

/* Adds spots that act when control crosses the bounds into `step`. */
static void add_crossings(struct search *search, uint32_t step)
{
	bool is_crossed = false, is_shared = false;

	FLOW_EACH_EDGE_INTO(edge, search->flow, step) {
		bool crosses = search->sides[edge->from] != search->sides[step];

		is_crossed |= crosses && edge->kind != EDGE_UNWIND;
		is_shared |= !crosses;
	}
	if (is_crossed && !is_shared) {
		add(search, search->sides[step] ? slide(search, step) : spot_at(step),
		    search->sides[step]);
		return;
	}
	FLOW_EACH_EDGE_INTO(edge, search->flow, step)
		if (search->sides[edge->from] != search->sides[step] && edge->kind != EDGE_UNWIND)
			add_on_edge(search, edge);
}

/* At one address the end fires before the begin, which is wrong if both belong to one pass. */
static void check_order(struct search *search, uint32_t start)
{
	struct spot *begin = search->bounds->begins.items;

	if (search->bounds->begins.count != 1 || !search->sides[begin->step])
		return;
	ARRAY_EACH(end, &search->bounds->ends) {
		if (end->step < start || end->step > begin->step)
			continue;
		if (end->step == start ||
		    flow_instruction(search->flow, start)->traits & TRAIT_UNPROBEABLE)
			reject(search, "it is a single instruction");
		begin->step = start;
	}
}

static void find_bounds(struct search *search, bool is_inlined)
{
	const struct flow *flow = search->flow;
	uint32_t start;

	start = find_start(search, is_inlined);
	ARRAY_EACH(tail, &flow->tails)
		if (search->sides[tail->step])
			reject(search, "it ends in a tail jump to another function");
	if (search->bounds->problem)
		return;
	if (!start)
		add(search, slide(search, 0), INSIDE);
	for (uint32_t step = 1; step < flow->steps.count; step++)
		add_crossings(search, step);
	ARRAY_EACH(step, &flow->returns)
		if (search->sides[*step])
			add(search, spot_at(*step), OUTSIDE);
	check_order(search, start);
}

int range_bounds_find(const struct flow *flow, const struct address_ranges *instance,
		      bool is_inlined, struct range_bounds *bounds)
{
	AUTO_FREE uint8_t *sides = calloc(flow->steps.count + 1, 1);
	struct search search = {flow, sides, bounds, 0};

	if (!sides)
		return -ENOMEM;
	if (flow->flaw || flow->has_hidden_edges) {
		bounds->problem = "the control flow of the function around it cannot be followed";
		return 0;
	}
	if (!code_file_spend(flow->file, 1 + (flow->steps.count + flow->edges.count) / 8)) {
		bounds->problem = "the file has too much inlined code to be examined";
		return 0;
	}
	range_steps_mark(flow, instance, sides);
	/* An inlined call may consist of nothing but such moved instructions, so they are kept. */
	if (!is_inlined && range_steps_drop_strays(flow, sides))
		return -ENOMEM;
	find_bounds(&search, is_inlined);
	return search.status;
}

void range_bounds_free(struct range_bounds *bounds)
{
	ARRAY_FREE(&bounds->begins);
	ARRAY_FREE(&bounds->ends);
}

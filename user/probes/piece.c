#include "probes/piece.h"

#include "base/cleanup.h"
#include "probes/loops.h"
#include "probes/slide.h"
#include "probes/territory.h"

struct survey {
	const struct flow *flow;
	uint8_t *sides; /* enum side, for each step */
	struct piece_bounds *bounds;
	int status;
};

static void doubt(struct survey *survey, const char *reason)
{
	survey->bounds->doubt = survey->bounds->doubt ?: reason;
}

static uint32_t find_start(struct survey *survey, bool is_inlined)
{
	const struct flow *flow = survey->flow;
	uint32_t start = survey->sides[0] ? 0 : NO_STEP;

	ARRAY_EACH(edge, &flow->edges) {
		if (survey->sides[edge->from] || !survey->sides[edge->to])
			continue;
		if ((start != NO_STEP && start != edge->to) || edge->kind == EDGE_UNWIND)
			doubt(survey,
			      "the compiler mixed it with other code, so it has several ways in");
		start = edge->to;
	}
	if (start == NO_STEP) {
		doubt(survey, "none of its code is ever reached");
		return start;
	}
	FLOW_EACH_EDGE_INTO(edge, flow, start)
		if (!start || (is_inlined && survey->sides[edge->from]))
			doubt(survey,
			      "a loop leads back to its start, so passes cannot be told apart");
	return start;
}

static void add(struct survey *survey, struct spot spot, enum side side)
{
	if (spot.step == NO_STEP ||
	    flow_instruction(survey->flow, spot.step)->traits & TRAIT_UNPROBEABLE)
		doubt(survey, "a uprobe cannot take an instruction at its bounds");
	else if (side == INSIDE ? ARRAY_ADD(&survey->bounds->begins, spot)
				: ARRAY_ADD(&survey->bounds->ends, spot))
		survey->status = -ENOMEM;
}

/* Slides to a cheaper instruction, but not across the bounds. */
static struct spot slide(const struct survey *survey, uint32_t step)
{
	uint32_t cheaper = slide_forward(survey->flow, step, (struct slide_limits){});

	for (uint32_t passed = step; cheaper != NO_STEP && passed <= cheaper; passed++)
		if (survey->sides[passed] != survey->sides[step])
			return spot_at(step);
	return spot_at(cheaper);
}

static bool makes_calls(const struct survey *survey)
{
	ARRAY_EACH(call, &survey->flow->calls)
		if (survey->sides[call->step])
			return true;
	return false;
}

/*
 * A probe on a loop's branch would trap in every round. An end can go where other paths join
 * instead, since it does nothing for them, unless they belong to a recursive call.
 */
static void add_past_loop(struct survey *survey, const struct edge *edge)
{
	if (survey->sides[edge->to] || makes_calls(survey) ||
	    loop_starts_at(survey->flow, edge->to))
		doubt(survey,
		      "one of its bounds is a loop's branch, where a probe would be hit in every round");
	else
		add(survey, spot_at(edge->to), OUTSIDE);
}

static void add_on_edge(struct survey *survey, const struct edge *edge)
{
	const struct instruction *from = flow_instruction(survey->flow, edge->from);
	enum side side = survey->sides[edge->to];

	/* A site acts before its instruction, which so changes sides. */
	if (loop_holds(survey->flow, edge->from, survey->sides))
		add_past_loop(survey, edge);
	else if (from->transfer == TRANSFER_JUMP || from->condition != CONDITION_ALWAYS ||
		 territory_is_filler(survey->flow, edge->from))
		add(survey, spot_on_edge(survey->flow, edge), side);
	else
		doubt(survey,
		      "other paths join it at its bounds, with no instruction to tell them apart");
}

/* Adds spots that act when control crosses the bounds into `step`. */
static void add_crossings(struct survey *survey, uint32_t step)
{
	bool is_crossed = false, is_shared = false;

	FLOW_EACH_EDGE_INTO(edge, survey->flow, step) {
		bool crosses = survey->sides[edge->from] != survey->sides[step];

		is_crossed |= crosses && edge->kind != EDGE_UNWIND;
		is_shared |= !crosses;
	}
	if (is_crossed && !is_shared) {
		add(survey, survey->sides[step] ? slide(survey, step) : spot_at(step),
		    survey->sides[step]);
		return;
	}
	FLOW_EACH_EDGE_INTO(edge, survey->flow, step)
		if (survey->sides[edge->from] != survey->sides[step] && edge->kind != EDGE_UNWIND)
			add_on_edge(survey, edge);
}

/* At one address an end acts before a begin, which is wrong if they belong to one pass. */
static void check_order(struct survey *survey, uint32_t start)
{
	struct spot *begin = survey->bounds->begins.items;

	if (survey->bounds->begins.count != 1 || !survey->sides[begin->step])
		return;
	ARRAY_EACH(end, &survey->bounds->ends) {
		if (end->step < start || end->step > begin->step)
			continue;
		if (end->step == start ||
		    flow_instruction(survey->flow, start)->traits & TRAIT_UNPROBEABLE)
			doubt(survey, "it is a single instruction");
		begin->step = start;
	}
}

static void find_bounds(struct survey *survey, bool is_inlined)
{
	const struct flow *flow = survey->flow;
	uint32_t start;

	start = find_start(survey, is_inlined);
	ARRAY_EACH(tail, &flow->tails)
		if (survey->sides[tail->step])
			doubt(survey, "it ends in a tail jump to another function");
	if (survey->bounds->doubt)
		return;
	if (!start)
		add(survey, slide(survey, 0), INSIDE);
	for (uint32_t step = 1; step < flow->steps.count; step++)
		add_crossings(survey, step);
	ARRAY_EACH(step, &flow->returns)
		if (survey->sides[*step])
			add(survey, spot_at(*step), OUTSIDE);
	check_order(survey, start);
}

int piece_bounds_find(const struct flow *flow, const struct code_piece *piece, bool is_inlined,
		      struct piece_bounds *bounds)
{
	AUTO_FREE uint8_t *sides = calloc(flow->steps.count + 1, 1);
	struct survey survey = {flow, sides, bounds, 0};

	if (!sides)
		return -ENOMEM;
	if (flow->flaw || flow->has_hidden_edges) {
		bounds->doubt = "the control flow of the function around it cannot be followed";
		return 0;
	}
	if (!code_file_spend(flow->file, 1 + (flow->steps.count + flow->edges.count) / 8)) {
		bounds->doubt = "the file has too much inlined code to be examined";
		return 0;
	}
	territory_mark(flow, piece, sides);
	/* An inlined call may be no more than such a stray, so all of its code has to fit. */
	if (!is_inlined && territory_drop_strays(flow, sides))
		return -ENOMEM;
	find_bounds(&survey, is_inlined);
	return survey.status;
}

void piece_bounds_free(struct piece_bounds *bounds)
{
	ARRAY_FREE(&bounds->begins);
	ARRAY_FREE(&bounds->ends);
}

#include "probes/epilogue.h"

#include "probes/stack.h"

enum {
	EPILOGUE_LIMIT = 24, /* steps between a probe and the return */
	EFFORT_LIMIT = 256,
};

struct search {
	const struct flow *flow;
	struct epilogue_spots *spots;
	int effort;
};

/* It cannot fault: it touches only registers, or reads the function's own frame. */
static bool is_plain(const struct flow *flow, const struct step *step)
{
	int32_t depth = stack_depth_of_operand(flow->file->architecture, step);

	return step->instruction.traits & TRAIT_PLAIN ||
	       (step->instruction.traits & TRAIT_RESTORES && depth > 0 &&
		depth <= step->depths.stack);
}

static bool add(struct search *search, struct spot spot)
{
	const struct step *step = &search->flow->steps.items[spot.step];

	if (search->spots->count == EPILOGUE_SPOTS_LIMIT || step->depths.stack == UNKNOWN_DEPTH ||
	    step->instruction.traits & TRAIT_UNPROBEABLE)
		return false;
	search->spots->all[search->spots->count++] = spot;
	return true;
}

static bool cover_step(struct search *search, uint32_t step, int distance);

static bool cover_edge(struct search *search, const struct edge *edge, int distance)
{
	const struct step *from = &search->flow->steps.items[edge->from];
	const struct instruction *instruction = &from->instruction;

	if (--search->effort < 0)
		return false;
	if (instruction->transfer == TRANSFER_BRANCH)
		return instruction->condition != CONDITION_ALWAYS &&
		       add(search, spot_on_edge(search->flow, edge));
	if (instruction->transfer == TRANSFER_JUMP)
		return add(search, spot_at(edge->from));
	if (!is_plain(search->flow, from))
		return false;
	return instruction->traits & TRAIT_EMULATED ? add(search, spot_at(edge->from))
						    : cover_step(search, edge->from, distance + 1);
}

static bool cover_ways_in(struct search *search, uint32_t step, int distance)
{
	size_t count = search->spots->count;

	/* A call's start, or a landing pad, is a way in that no edge shows. */
	if (!step || distance > EPILOGUE_LIMIT ||
	    search->flow->steps.items[step].found_from == NO_STEP)
		return false;
	FLOW_EACH_EDGE_INTO(edge, search->flow, step) {
		if (!cover_edge(search, edge, distance)) {
			search->spots->count = count;
			return false;
		}
	}
	return true;
}

/* One path that has to be single-stepped need not make the others so. */
static bool cover_step(struct search *search, uint32_t step, int distance)
{
	return cover_ways_in(search, step, distance) || add(search, spot_at(step));
}

static bool saves_a_step(const struct flow *flow, const struct epilogue_spots *spots)
{
	for (size_t i = 0; i < spots->count; i++)
		if (flow_instruction(flow, spots->all[i].step)->traits & TRAIT_EMULATED)
			return true;
	return false;
}

bool epilogue_cover(const struct flow *flow, uint32_t return_step, struct epilogue_spots *spots)
{
	struct search search = {flow, spots, EFFORT_LIMIT};
	uint32_t traits = flow_instruction(flow, return_step)->traits;

	spots->count = 0;
	if (!(traits & TRAIT_EMULATED) && !flow->has_hidden_edges && !flow->has_doubtful_depths &&
	    cover_ways_in(&search, return_step, 0) &&
	    (traits & TRAIT_UNPROBEABLE || saves_a_step(flow, spots)))
		return true;
	spots->count = 1;
	spots->all[0] = spot_at(return_step);
	return !(traits & TRAIT_UNPROBEABLE);
}

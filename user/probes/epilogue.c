#include "probes/epilogue.h"

#include "probes/loops.h"
#include "probes/stack.h"

enum {
	EPILOGUE_LIMIT = 24, /* steps between a probe and the return */
	EFFORT_LIMIT = 256,
};

struct search {
	const struct flow *flow;
	struct epilogue_spots *spots;
	int effort;
	uint32_t entry;
	bool is_tail; /* such a site reads no counters, so it may move across a fault */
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
	    step->instruction.traits & TRAIT_UNPROBEABLE ||
	    loop_contains(search->flow, spot.step, nullptr))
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
	if (search->is_tail ? instruction->transfer != TRANSFER_NONE
			    : !is_plain(search->flow, from))
		return false;
	return instruction->traits & TRAIT_EMULATED ||
			       (search->is_tail && edge->from == search->entry)
		       ? add(search, spot_at(edge->from))
		       : cover_step(search, edge->from, distance + 1);
}

static bool cover_ways_in(struct search *search, uint32_t step, int distance)
{
	size_t count = search->spots->count;

	/*
	 * The entry and landing pads are reached without any edge, so no earlier spot covers them.
	 */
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

static bool saves_a_step(const struct search *search)
{
	for (size_t i = 0; i < search->spots->count; i++) {
		uint32_t step = search->spots->all[i].step;

		if (step == search->entry ||
		    flow_instruction(search->flow, step)->traits & TRAIT_EMULATED)
			return true;
	}
	return false;
}

bool epilogue_cover(const struct flow *flow, struct spot way_out, struct epilogue_limits limits,
		    struct epilogue_spots *spots)
{
	const struct instruction *last = flow_instruction(flow, way_out.step);
	struct search search = {flow, spots, EFFORT_LIMIT, limits.entry,
				last->transfer != TRANSFER_RETURN};
	bool takes_probe = !(last->traits & TRAIT_UNPROBEABLE);

	/* A site could not tell whether such a branch is taken. */
	if (last->transfer == TRANSFER_BRANCH && last->condition == CONDITION_ALWAYS)
		return false;
	spots->count = 0;
	if ((!takes_probe ||
	     (limits.slides && !(last->traits & TRAIT_EMULATED) && way_out.step != limits.entry)) &&
	    last->transfer != TRANSFER_BRANCH && !flow->has_hidden_edges &&
	    !flow->has_conflicting_depths && cover_ways_in(&search, way_out.step, 0) &&
	    (!takes_probe || saves_a_step(&search)))
		return true;
	spots->count = 1;
	spots->all[0] = way_out;
	return takes_probe && !(search.is_tail && loop_contains(flow, way_out.step, nullptr));
}

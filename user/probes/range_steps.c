#include "probes/range_steps.h"

#include "base/cleanup.h"

enum {
	FILLER_LIMIT = 8, /* instructions of other lines that the compiler may mix in */
	STRAYS_LIMIT = 16,
};

bool range_steps_is_filler(const struct flow *flow, uint32_t step)
{
	const struct instruction *instruction = flow_instruction(flow, step);

	return instruction->traits & (TRAIT_PLAIN | TRAIT_NOP) ||
	       (instruction->transfer == TRANSFER_NONE && instruction->memory.size &&
		instruction->memory.base == flow->file->architecture->stack_pointer);
}

static void mark_range(const struct flow *flow, struct code_range range, uint8_t *sides)
{
	const struct part *part = flow_part_at(flow, range.address);

	/* Code that no path reaches never runs. */
	for (uint32_t step = part ? flow_step_from(flow, part, range.address) : 0;
	     part && step < part->first + part->count &&
	     range_contains(range, flow_instruction(flow, step)->address) &&
	     code_file_spend(flow->file, 1);
	     step++)
		sides[step] = flow->steps.items[step].is_reached;
}

static bool is_entered_only_from(const struct flow *flow, const uint8_t *sides, uint32_t step,
				 enum side side)
{
	FLOW_EACH_EDGE_INTO(edge, flow, step)
		if (sides[edge->from] != side)
			return false;
	return step ? flow->steps.items[step].last_edge != NO_EDGE : side == OUTSIDE;
}

/* The end of the straight filler that starts at `first` and stays on its side. */
static uint32_t skip_filler(const struct flow *flow, const uint8_t *sides, uint32_t first)
{
	uint32_t end = first;

	while (end - first < FILLER_LIMIT && sides[end] == sides[first] &&
	       range_steps_is_filler(flow, end) && !flow->steps.items[end].ends_part &&
	       (end == first || flow_has_one_way_in(flow, end)))
		end++;
	return end;
}

static void set_side(uint8_t *sides, uint32_t first, uint32_t end, enum side side)
{
	for (uint32_t step = first; step < end; step++)
		sides[step] = side;
}

/* Whether the path by which the step was first reached meets the instance only there. */
static bool is_start(const struct flow *flow, const uint8_t *sides, uint32_t step)
{
	for (int i = 0; i <= FILLER_LIMIT + 1; i++) {
		step = flow->steps.items[step].found_from;
		if (step == NO_STEP)
			break;
		if (sides[step])
			return false;
	}
	return true;
}

static void include_filler(const struct flow *flow, uint8_t *sides, uint32_t first)
{
	uint32_t end = skip_filler(flow, sides, first), next = end;

	if (!sides[end] && flow_instruction(flow, end)->transfer == TRANSFER_JUMP &&
	    (end == first || flow_has_one_way_in(flow, end)))
		next = flow_step_at(flow, flow_instruction(flow, end++)->target);
	/* Filler that leads back to the start lies between two passes, and belongs to neither. */
	if (next != NO_STEP && sides[next] && !is_start(flow, sides, next))
		set_side(sides, first, end, INSIDE);
}

void range_steps_mark(const struct flow *flow, const struct address_ranges *instance,
		      uint8_t *sides)
{
	ARRAY_EACH(range, &instance->ranges)
		mark_range(flow, *range, sides);
	for (uint32_t step = 1; step < flow->steps.count; step++)
		if (!sides[step] && is_entered_only_from(flow, sides, step, INSIDE))
			include_filler(flow, sides, step);
}

/* Whether every path from the function's entry to `step` passes `gate`. 1, 0 or -ENOMEM. */
static int dominates(const struct flow *flow, uint32_t gate, uint32_t step)
{
	AUTO_FREE uint32_t *pending = calloc(flow->steps.count, sizeof(*pending));
	AUTO_FREE bool *is_seen = calloc(flow->steps.count, sizeof(*is_seen));
	size_t count = 0;

	if (!pending || !is_seen)
		return -ENOMEM;
	if (!code_file_spend(flow->file, flow->edges.count / 8))
		return 0;
	is_seen[gate] = is_seen[step] = true;
	for (pending[count++] = step; count;) {
		step = pending[--count];
		if (!step)
			return 0;
		FLOW_EACH_EDGE_INTO(edge, flow, step) {
			if (!is_seen[edge->from])
				pending[count++] = edge->from;
			is_seen[edge->from] = true;
		}
	}
	return 1;
}

static bool is_way_in(const struct flow *flow, const uint8_t *sides, uint32_t step)
{
	FLOW_EACH_EDGE_INTO(edge, flow, step)
		if (!sides[edge->from])
			return true;
	return !step;
}

int range_steps_drop_strays(const struct flow *flow, uint8_t *sides)
{
	uint32_t strays[STRAYS_LIMIT], start = NO_STEP;
	size_t count = 0;

	for (uint32_t step = 0; step < flow->steps.count; step++) {
		if (!sides[step] || !is_way_in(flow, sides, step))
			continue;
		if (count < STRAYS_LIMIT && is_entered_only_from(flow, sides, step, OUTSIDE) &&
		    !sides[skip_filler(flow, sides, step)])
			strays[count++] = step;
		else
			start = step;
	}
	/*
	 * Drop only a stray that always runs before or after the rest. Any other could be the only
	 * code that some pass runs.
	 */
	for (size_t i = 0; start != NO_STEP && i < count; i++) {
		int is_moved =
			dominates(flow, strays[i], start) ?: dominates(flow, start, strays[i]);

		if (is_moved < 0)
			return is_moved;
		if (is_moved)
			set_side(sides, strays[i], skip_filler(flow, sides, strays[i]), OUTSIDE);
	}
	return 0;
}

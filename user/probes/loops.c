#include "probes/loops.h"

#include "base/cleanup.h"

enum {
	STEPS_PER_EFFORT = 32
};

enum answer {
	NO,
	YES,
	UNKNOWN
};

struct path {
	uint32_t from, to, avoided;
	const uint8_t *sides; /* optional: every step has the same as `to` */
	bool avoids_calls;
};

/* Whether there is such a path of at least one edge. Searches backwards. */
static enum answer has_path(const struct flow *flow, struct path path)
{
	AUTO_FREE uint32_t *queue = malloc((flow->steps.count + 1) * sizeof(*queue));
	AUTO_FREE bool *is_seen = calloc(flow->steps.count, sizeof(*is_seen));
	size_t count = 0;

	if (!queue || !is_seen ||
	    !code_file_spend(flow->file, 1 + flow->steps.count / STEPS_PER_EFFORT))
		return UNKNOWN;
	queue[count++] = path.to;
	for (size_t i = 0; i < count; i++) {
		FLOW_EACH_EDGE_INTO(edge, flow, queue[i]) {
			if (edge->from == path.from)
				return YES;
			if (is_seen[edge->from] || edge->from == path.avoided ||
			    (path.avoids_calls &&
			     instruction_is_call(flow_instruction(flow, edge->from))) ||
			    (path.sides && path.sides[edge->from] != path.sides[path.to]))
				continue;
			is_seen[edge->from] = true;
			queue[count++] = edge->from;
		}
	}
	return NO;
}

bool loop_contains(const struct flow *flow, uint32_t step, const uint8_t *sides)
{
	return has_path(flow, (struct path){step, step, NO_STEP, sides, false}) != NO;
}

bool loop_starts_at(const struct flow *flow, uint32_t step)
{
	/* A back edge comes from code that the entry reaches only through the loop's start. */
	FLOW_EACH_EDGE_INTO(edge, flow, step) {
		if (edge->from == step)
			return true;
		if (edge->from && edge->kind != EDGE_NEXT &&
		    has_path(flow, (struct path){0, edge->from, step, nullptr, false}) != YES &&
		    has_path(flow, (struct path){step, edge->from, NO_STEP, nullptr, false}) != NO)
			return true;
	}
	return false;
}

bool path_without_call(const struct flow *flow, uint32_t from, uint32_t to)
{
	return has_path(flow, (struct path){from, to, NO_STEP, nullptr, true}) != NO;
}

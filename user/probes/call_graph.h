/* What may happen during a call, judged by the functions that it can reach. */
#pragma once

#include "probes/planner.h"

/* Whether an exception or a cancellation may leave the callee. True if that cannot be told. */
bool call_graph_may_unwind(struct planner *planner, struct code_file *file, struct callee callee);

/* Whether it, or a function that it ends in by tail jumps, depends on its return address. */
bool call_graph_needs_return_address(struct planner *planner, struct code_file *file,
				     struct callee callee);

struct surroundings {
	bool recurses;
	bool switches_stacks;
};

/* Looks at the nearest functions that this one calls, within its file. */
struct surroundings call_graph_survey(struct planner *planner, struct code_file *file,
				      uint64_t address);

/* Some functions, and the tail jumps between them. */
#pragma once

#include "probes/planner.h"

/* A bit for each function of a graph. */
typedef uint64_t function_set;

struct tail_jump {
	uint8_t from, to;
	uint64_t address;
};

struct tail_graph {
	struct flow_list functions;
	ARRAY(struct tail_jump) jumps;
	function_set entries;	      /* those that a call may have entered */
	function_set pointer_jumpers; /* those that end in a jump through a pointer */
	function_set called;	      /* those that some call instruction names */
	bool is_incomplete;
};

enum {
	TAIL_ENTRIES_LIMIT = 16
};

static_assert(FLOW_LIST_SIZE <= sizeof(function_set) * CHAR_BIT);

static inline function_set function_bit(size_t index)
{
	return (function_set)1 << index;
}

/* Whether too many functions jump to its end to be told apart, as to free. */
static inline bool tail_graph_is_crowded(const struct tail_graph *graph)
{
	return graph->is_incomplete || __builtin_popcountll(graph->entries) > TAIL_ENTRIES_LIMIT;
}

/* Adds a function as an entry, and all that its jumps lead to within the planner's files. */
void tail_graph_add_from(struct planner *planner, const struct flow *entry,
			 struct tail_graph *graph);

/*
 * Fills an empty graph with `end` and the functions of the planner's files whose jumps lead there.
 * Its entries are those that can be called through a pointer.
 */
void tail_graph_find_to(struct planner *planner, const struct flow *end, struct tail_graph *graph);

/* `from`, and all that its jumps lead to without passing through `avoided`. */
function_set tail_graph_reach(const struct tail_graph *graph, function_set from,
			      function_set avoided);

/* The entries from which jumps lead to one of `ends` without passing through `avoided`. */
function_set tail_graph_entries_around(const struct tail_graph *graph, function_set ends,
				       function_set avoided);

/* The function that a call or a jump in `file` enters, if it is in a file of the planner's. */
const struct flow *tail_graph_bind(struct planner *planner, struct code_file *file,
				   struct callee callee);
void tail_graph_free(struct tail_graph *graph);

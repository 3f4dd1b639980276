#include "probes/rivals.h"

#include "base/cleanup.h"
#include "probes/tail_graph.h"

static void add_rivals_at(struct planner *planner, const struct flow *flow, const struct flow *end,
			  struct rivals *rivals)
{
	CLEANUP(tail_graph_free) struct tail_graph graph = {};
	function_set own = 0, found;

	tail_graph_find_to(planner, end, &graph);
	for (size_t i = 0; i < graph.functions.count; i++)
		own |= graph.functions.all[i] == flow ? function_bit(i) : 0;
	if (tail_graph_is_crowded(&graph) || !(tail_graph_reach(&graph, graph.entries, 0) & own))
		return;
	/* One that it jumps to is never idle, and its direct calls would spoil the shares. */
	found = tail_graph_entries_around(&graph, function_bit(0), own) &
		~(tail_graph_reach(&graph, own, 0) & graph.called);
	for (size_t i = 0; i < graph.functions.count; i++)
		if (found & function_bit(i))
			planner_check(planner, ARRAY_ADD(&rivals->addresses,
							 flow_address(graph.functions.all[i])));
}

int rivals_find(struct code_file *file, uint64_t function, struct rivals *rivals)
{
	struct plan_options options = {.files = &file, .file_count = 1};
	struct planner planner = {file, &(struct region_match){}, &options, nullptr, 0};
	CLEANUP(tail_graph_free) struct tail_graph ends = {};
	const struct flow *flow;

	code_file_renew(file);
	flow = planner_flow(&planner, file, function);
	if (flow)
		tail_graph_add_from(&planner, flow, &ends);
	for (size_t i = 1; i < ends.functions.count; i++)
		add_rivals_at(&planner, flow, ends.functions.all[i], rivals);
	return planner.status;
}

#include "probes/tail_graph.h"

#include "base/cleanup.h"
#include "probes/ifunc_choices.h"
#include "probes/references.h"

enum {
	BRANCHES_LIMIT = 256 /* to one function; the function around each must be decoded */
};

/* Gives FLOW_LIST_SIZE if there is no room. */
static size_t add_function(struct tail_graph *graph, const struct flow *flow)
{
	size_t index = 0;

	flow_list_add(&graph->functions, flow);
	while (index < graph->functions.count && graph->functions.all[index] != flow)
		index++;
	graph->is_incomplete |= index == FLOW_LIST_SIZE;
	return index;
}

static void add_jump(struct planner *planner, struct caller jump, const struct flow *to,
		     struct tail_graph *graph)
{
	struct tail_jump added = {add_function(graph, jump.flow), add_function(graph, to),
				  flow_instruction(jump.flow, jump.step)->address};

	if (added.from < FLOW_LIST_SIZE && added.to < FLOW_LIST_SIZE)
		planner_check(planner, ARRAY_ADD(&graph->jumps, added));
}

const struct flow *tail_graph_bind(struct planner *planner, struct code_file *file,
				   struct callee callee)
{
	struct bindings bindings;

	callee_bind(file, planner->options, callee, &bindings);
	if (bindings.all[0].callee.kind == CALLEE_IMPORTED)
		callee_bind(planner->file, planner->options, callee, &bindings);
	return bindings.all[0].callee.kind == CALLEE_LOCAL
		       ? planner_flow(planner, bindings.all[0].file, bindings.all[0].callee.address)
		       : nullptr;
}

void tail_graph_add_from(struct planner *planner, const struct flow *entry,
			 struct tail_graph *graph)
{
	size_t next = graph->functions.count, index = add_function(graph, entry);

	if (index < FLOW_LIST_SIZE)
		graph->entries |= function_bit(index);
	for (; next < graph->functions.count; next++) {
		const struct flow *flow = graph->functions.all[next];

		ARRAY_EACH(tail, &flow->tails) {
			const struct flow *to = tail_graph_bind(planner, flow->file, tail->callee);

			if (to)
				add_jump(planner, (struct caller){flow, tail->step}, to, graph);
			else if (tail->callee.kind == CALLEE_UNKNOWN)
				graph->pointer_jumpers |= function_bit(next);
		}
	}
}

static bool is_searched(const struct planner *planner, const struct code_file *file)
{
	for (size_t i = 0; i < planner->options->file_count; i++)
		if (planner->options->files[i] == file)
			return true;
	return false;
}

/* Other files know an implementation of an IFUNC by the IFUNC's name. */
static void find_callers(struct planner *planner, const struct flow *flow, struct callers *callers)
{
	struct planner named = *planner;
	struct region_match ifunc = {};

	named.file = flow->file;
	named.match = &ifunc;
	if (is_searched(planner, flow->file))
		callers_find(&named, flow, BRANCHES_LIMIT, callers);
	else
		callers->is_exported =
			flow->symbol && elf_file_exports(flow->file->elf, flow->symbol);
	if (!callers->is_exported) {
		ifunc.name = (char *)ifunc_choices_find_owner(&named, flow_address(flow));
		callers->is_exported = ifunc.name;
	}
	callers_add_importers(&named, flow, BRANCHES_LIMIT, callers);
	planner_check(planner, named.status);
}

void tail_graph_find_to(struct planner *planner, const struct flow *end, struct tail_graph *graph)
{
	add_function(graph, end);
	for (size_t i = 0; i < graph->functions.count && !graph->is_incomplete; i++) {
		const struct flow *flow = graph->functions.all[i];
		CLEANUP(callers_free) struct callers callers = {};

		find_callers(planner, flow, &callers);
		if (callers_may_use_pointer(&callers, flow))
			graph->entries |= function_bit(i);
		graph->called |= callers.calls.count ? function_bit(i) : 0;
		graph->is_incomplete |= callers.is_past_limit;
		ARRAY_EACH(jump, &callers.jumps)
			add_jump(planner, *jump, flow, graph);
	}
}

function_set tail_graph_reach(const struct tail_graph *graph, function_set from,
			      function_set avoided)
{
	function_set reached = from & ~avoided;

	for (function_set before = 0; reached != TAKE_OR(before, reached);)
		ARRAY_EACH(jump, &graph->jumps)
			if (reached & function_bit(jump->from))
				reached |= function_bit(jump->to) & ~avoided;
	return reached;
}

function_set tail_graph_entries_around(const struct tail_graph *graph, function_set ends,
				       function_set avoided)
{
	function_set found = 0;

	for (size_t i = 0; i < graph->functions.count; i++)
		if (graph->entries & function_bit(i) &&
		    tail_graph_reach(graph, function_bit(i), avoided) & ends)
			found |= function_bit(i);
	return found;
}

void tail_graph_free(struct tail_graph *graph)
{
	ARRAY_FREE(&graph->jumps);
}

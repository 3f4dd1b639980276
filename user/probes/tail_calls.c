#include "probes/tail_calls.h"

#include "base/cleanup.h"
#include "probes/tail_graph.h"

/* The functions that have the frame's address in their own code, or else in any that they run. */
static function_set holders_of(const struct tail_graph *graph, struct code_location frame,
			       bool only_own)
{
	function_set holders = 0;

	for (size_t i = 0; i < graph->functions.count; i++) {
		const struct flow *flow = graph->functions.all[i];
		const struct part *part =
			flow->file == frame.file ? flow_part_at(flow, frame.address) : nullptr;

		if (part && !(only_own && flow_part_is_borrowed(flow, part)))
			holders |= function_bit(i);
	}
	return holders;
}

static uint64_t sole_jump(const struct tail_graph *graph, size_t from, function_set on_paths)
{
	uint64_t address = 0;

	ARRAY_EACH(jump, &graph->jumps)
		if (jump->from == from && on_paths & function_bit(jump->to) &&
		    TAKE_OR(address, jump->address))
			return 0;
	return address;
}

/* A call is inside all that the calls around it are inside, and more. */
static int compare_calls(const void *left, const void *right)
{
	const struct hidden_call *a = left, *b = right;

	return COMPARE(__builtin_popcountll(b->outer), __builtin_popcountll(a->outer))
		       ?: COMPARE(a->function.address, b->function.address);
}

enum certainty {
	NONE_IS_CERTAIN,
	SOME_ARE_CERTAIN,
	ONLY_THE_CERTAIN,
};

/* Adds the functions on paths from an entry to one of `ends`, but for the frame's own. */
static void add_paths(struct planner *planner, const struct tail_graph *graph, function_set ends,
		      function_set own, enum certainty certainty, struct tail_calls *calls)
{
	function_set reaches[FLOW_LIST_SIZE], on_paths = 0;
	size_t count = graph->functions.count, first = calls->all.count;

	for (size_t i = 0; i < count; i++) {
		reaches[i] = tail_graph_reach(graph, function_bit(i), 0);
		on_paths |= reaches[i] & ends ? function_bit(i) : 0;
	}
	on_paths &= tail_graph_reach(graph, graph->entries, 0);
	for (size_t i = 0; i < count; i++) {
		const struct flow *flow = graph->functions.all[i];
		struct hidden_call call = {{flow->file, flow_address(flow)},
					   .bit = function_bit(i)};

		if (!(call.bit & on_paths & ~own))
			continue;
		call.rivals = certainty == NONE_IS_CERTAIN
				      ? UINT64_MAX
				      : tail_graph_entries_around(graph, ends, call.bit);
		call.is_certain = !call.rivals;
		call.is_entry = certainty != ONLY_THE_CERTAIN && graph->entries & call.bit;
		call.jump = sole_jump(graph, i, on_paths);
		for (size_t j = 0; j < count; j++)
			if (j != i && reaches[j] & call.bit)
				call.outer |= function_bit(j);
		if (call.is_certain || certainty != ONLY_THE_CERTAIN)
			planner_check(planner, ARRAY_ADD(&calls->all, call));
	}
	if (calls->all.count > first)
		qsort(calls->all.items + first, calls->all.count - first, sizeof(*calls->all.items),
		      compare_calls);
}

static void add_paths_from_seen(struct planner *planner, const struct tail_question *question,
				struct tail_calls *calls)
{
	CLEANUP(tail_graph_free) struct tail_graph graph = {};

	for (size_t i = 0; i < question->seen_count; i++) {
		const struct code_location *seen = &question->seen[i];
		const struct flow *flow = planner_flow(planner, seen->file, seen->address);

		if (flow && flow->tails.count)
			tail_graph_add_from(planner, flow, &graph);
	}
	add_paths(planner, &graph, holders_of(&graph, question->frame, false),
		  holders_of(&graph, question->frame, true), NONE_IS_CERTAIN, calls);
}

static void follow_pointer(struct planner *planner, const struct tail_question *question,
			   struct tail_calls *calls)
{
	CLEANUP(tail_graph_free) struct tail_graph graph = {};
	const function_set own = function_bit(0);
	const struct flow *flow;
	uint32_t step;

	if (!planner_check(planner, code_file_step(question->frame.file, question->frame.address,
						   &flow, &step)) ||
	    !flow)
		return;
	tail_graph_find_to(planner, flow, &graph);
	calls->is_by_pointer = graph.entries || graph.is_incomplete;
	calls->may_be_none = graph.entries & own;
	calls->is_limited_to_seen = tail_graph_is_crowded(&graph);
	if (calls->is_limited_to_seen)
		add_paths_from_seen(planner, question, calls);
	else
		add_paths(planner, &graph, own, own, SOME_ARE_CERTAIN, calls);
}

/* A jump through a pointer is taken to have run only if no other jump leads to the frame. */
static void follow_call(struct planner *planner, const struct tail_question *question,
			const struct flow *entry, struct tail_calls *calls)
{
	CLEANUP(tail_graph_free) struct tail_graph graph = {};
	function_set ends;

	tail_graph_add_from(planner, entry, &graph);
	ends = holders_of(&graph, question->frame, false);
	if (ends) {
		add_paths(planner, &graph, ends, holders_of(&graph, question->frame, true),
			  SOME_ARE_CERTAIN, calls);
		return;
	}
	if (graph.pointer_jumpers)
		follow_pointer(planner, question, calls);
	add_paths(planner, &graph, graph.pointer_jumpers ?: graph.entries, 0, ONLY_THE_CERTAIN,
		  calls);
}

static bool is_function_of(struct callee callee, const struct tail_question *question)
{
	struct function_bounds bounds;

	return callee.kind == CALLEE_LOCAL && question->caller.file == question->frame.file &&
	       elf_file_function_at(question->frame.file->elf, question->frame.address, &bounds) &&
	       bounds.range.address == callee.address;
}

static void answer(struct planner *planner, const struct tail_question *question,
		   struct tail_calls *calls)
{
	struct code_location caller = question->caller;
	struct callee callee = {};
	const struct flow *entry;

	if (caller.file && (!callee_of_call_ending(caller.file, caller.address, &callee) ||
			    is_function_of(callee, question)))
		return;
	if (callee.kind == CALLEE_UNKNOWN) {
		follow_pointer(planner, question, calls);
		return;
	}
	entry = tail_graph_bind(planner, caller.file, callee);
	/* In the caller's PLT, the function has not been entered yet. */
	if (entry && !(question->frame.file == caller.file && callee.kind == CALLEE_IMPORTED &&
		       callee_is_stub(caller.file, question->frame.address)))
		follow_call(planner, question, entry, calls);
}

int tail_calls_find(const struct tail_question *question, struct tail_calls *calls)
{
	struct plan_options options = {.files = question->files,
				       .file_count = question->file_count};
	struct planner planner = {question->frame.file, &(struct region_match){}, &options, nullptr,
				  0};

	*calls = (struct tail_calls){};
	code_file_renew(question->frame.file);
	if (question->caller.file)
		code_file_renew(question->caller.file);
	for (size_t i = 0; i < question->file_count; i++)
		code_file_renew(question->files[i]);
	answer(&planner, question, calls);
	return planner.status;
}

void tail_calls_free(struct tail_calls *calls)
{
	ARRAY_FREE(&calls->all);
}

#include "probes/call_graph.h"

#include "probes/known_functions.h"

enum {
	UNWIND_SEARCH_LIMIT = 32, /* functions that are decoded to tell that nothing throws */
	SEARCH_LIMIT = 512,
	/*
	 * Through their error paths most functions of a large program reach themselves, and never
	 * do so deeply. Real recursion has short cycles.
	 */
	CYCLE_LIMIT = 6,
	SURVEY_LIMIT = 64,
	CALLEES_LIMIT = 1024,
	SWITCH_SIZE_LIMIT = 256, /* bytes of a routine that switches stacks */
};

struct search {
	struct planner *planner;
	size_t count;
	const struct flow *flows[SEARCH_LIMIT];
};

/* False if a local callee could not be added. */
static bool enqueue(struct search *search, struct code_file *file, const struct callee *callee)
{
	const struct flow *flow = planner_flow(search->planner, file, callee->address);

	for (size_t i = 0; i < search->count; i++)
		if (search->flows[i] == flow)
			return true;
	if (!flow || search->count == SEARCH_LIMIT ||
	    !code_file_spend(file, flow->calls.count + flow->tails.count))
		return false;
	search->flows[search->count++] = flow;
	return true;
}

/* An IFUNC is one of the C library's string or maths routines, and needs no look. */
static bool enqueue_bindings(struct search *search, struct code_file *file, struct callee callee,
			     bool trusts_unknown)
{
	struct bindings bindings;

	callee_bind(file, search->planner->options, callee, &bindings);
	for (size_t i = 0; i < bindings.count; i++) {
		const struct binding *binding = &bindings.all[i];

		if (binding->callee.kind == CALLEE_LOCAL
			    ? !enqueue(search, binding->file, &binding->callee)
			    : binding->callee.kind != CALLEE_IFUNC && !trusts_unknown)
			return false;
	}
	return true;
}

static bool is_opaque(const struct callee *callee)
{
	return callee->kind == CALLEE_UNKNOWN ||
	       (known_never_returns(callee->symbol) && !known_never_unwinds(callee->symbol));
}

static bool may_be_quiet(struct search *search, struct code_file *file, struct callee callee)
{
	return known_never_unwinds(callee.symbol) || enqueue_bindings(search, file, callee, false);
}

bool call_graph_may_unwind(struct planner *planner, struct code_file *file, struct callee callee)
{
	struct search search = {.planner = planner};

	if (!may_be_quiet(&search, file, callee))
		return true;
	for (size_t i = 0; i < search.count; i++) {
		const struct flow *flow = search.flows[i];

		/* A thread is cancelled while it waits in a system call. */
		if (flow->flaw || flow->makes_system_calls || search.count > UNWIND_SEARCH_LIMIT)
			return true;
		ARRAY_EACH(call, &flow->calls) /* first, since it needs no decoding */
			if (is_opaque(&call->callee))
				return true;
		ARRAY_EACH(call, &flow->calls)
			if (!may_be_quiet(&search, flow->file, call->callee))
				return true;
		ARRAY_EACH(tail, &flow->tails)
			if (!may_be_quiet(&search, flow->file, tail->callee))
				return true;
	}
	return false;
}

static bool may_ignore_caller(struct search *search, struct code_file *file, struct callee callee)
{
	if (known_inspects_caller(callee.symbol) || known_unmeasurable(callee.symbol))
		return known_never_returns(callee.symbol);
	return enqueue_bindings(search, file, callee, true);
}

bool call_graph_needs_return_address(struct planner *planner, struct code_file *file,
				     struct callee callee)
{
	struct search search = {.planner = planner};

	if (!may_ignore_caller(&search, file, callee))
		return true;
	for (size_t i = 0; i < search.count; i++) {
		const struct flow *flow = search.flows[i];

		if (flow->reads_return_address || flow->flaw)
			return true;
		ARRAY_EACH(tail, &flow->tails)
			if (!may_ignore_caller(&search, flow->file, tail->callee))
				return true;
	}
	return false;
}

static int add_callee(struct code_file *file, struct function *function, uint64_t target)
{
	static const struct plan_options own_file = {};
	struct function_bounds bounds;
	struct bindings bindings;
	struct function *added;
	struct callee callee;

	if (!callee_is_stub(file, target) &&
	    !(elf_file_function_at(file->elf, target, &bounds) && bounds.range.address == target))
		return 0;
	if (callee_at(file, target, &callee))
		return -ENOMEM;
	callee_bind(file, &own_file, callee, &bindings);
	callee = bindings.all[0].callee;
	if (callee.kind != CALLEE_LOCAL || known_never_returns(callee.symbol))
		return 0;
	added = code_file_function(file, callee.address);
	return added ? ARRAY_ADD(&function->callees, added) : -ENOMEM;
}

/* Scans bytes, which is many times faster than decoding. A false call costs only a uretprobe. */
static int find_callees(struct code_file *file, struct function *function)
{
	struct function_bounds bounds;
	const struct flow *flow;
	const uint8_t *bytes;
	uint64_t at = 0, target;

	function->has_callees = true;
	if (!elf_file_function_at(file->elf, function->address, &bounds) ||
	    !code_file_spend(file, bounds.range.size) ||
	    !(bytes = elf_file_bytes(file->elf, bounds.range.address, bounds.range.size)))
		return 0;
	while (file->architecture->next_branch(bytes, bounds.range, &at, &target))
		if ((target == function->address || (function->callees.count < CALLEES_LIMIT &&
						     !range_holds(bounds.range, target))) &&
		    add_callee(file, function, target))
			return -ENOMEM;
	if (bounds.range.size > SWITCH_SIZE_LIMIT || function->callees.count)
		return 0;
	if (code_file_flow(file, function->address, &flow))
		return -ENOMEM;
	function->switches_stacks = flow->switches_stacks && !known_never_returns(flow->symbol);
	return 0;
}

struct surroundings call_graph_survey(struct planner *planner, struct code_file *file,
				      uint64_t address)
{
	struct {
		struct function *function;
		int distance;
	} queue[SURVEY_LIMIT] = {{code_file_function(file, address), 0}};
	struct surroundings found = {};
	uint64_t visit = ++file->searches;
	size_t count = 1;

	if (!queue[0].function) {
		planner->status = -ENOMEM;
		return found;
	}
	for (size_t i = 0; i < count; i++) {
		struct function *function = queue[i].function;

		if (!function->has_callees && !planner_check(planner, find_callees(file, function)))
			break;
		found.switches_stacks |= function->switches_stacks;
		ARRAY_EACH(callee, &function->callees) {
			if ((*callee)->address == address) {
				found.recurses = true;
			} else if ((*callee)->visit != visit && count < SURVEY_LIMIT &&
				   queue[i].distance + 1 < CYCLE_LIMIT) {
				(*callee)->visit = visit;
				queue[count].function = *callee;
				queue[count++].distance = queue[i].distance + 1;
			}
		}
	}
	return found;
}

#include "probes/return_sites.h"

#include "base/cleanup.h"
#include "probes/known_functions.h"
#include "probes/loops.h"
#include "probes/slide.h"

enum {
	JUMPERS_LIMIT = 16
};

/* longjmp leaves the return address of the call as it was, until the next call overwrites it. */
static bool follows_longjmp(const struct flow *flow, uint32_t step)
{
	ARRAY_EACH(call, &flow->calls)
		if (known_returns_twice(call->callee.symbol) &&
		    (flow->flaw || flow->has_hidden_edges ||
		     path_without_call(flow, call->step, step)))
			return true;
	return false;
}

static struct return_site describe(const struct flow *flow, uint32_t first, uint32_t last)
{
	const struct register_list *preserved = &flow->file->architecture->preserved;
	const struct step *steps = flow->steps.items;
	struct return_site site = {.distance = steps[last].instruction.address -
					       steps[first].instruction.address};

	if (steps[first].depths.stack != UNKNOWN_DEPTH)
		site.stack_change =
			(signed char)(steps[first].depths.stack - steps[last].depths.stack);
	for (uint32_t step = first; step < last; step++)
		for (unsigned i = 0; i < preserved->count; i++)
			if (steps[step].instruction.writes & register_bit(preserved->numbers[i]))
				site.changed_registers |= 1U << i;
	return site;
}

/* Null if the return address, which is at the step `first`, can have no site. */
static struct site *add_at(struct planner *planner, const struct flow *flow, uint32_t first)
{
	const struct step *step = &flow->steps.items[first];
	/* A signal handler may return to code that has made no call. */
	bool follows_call =
		first && !step[-1].ends_part && instruction_is_call(&step[-1].instruction);
	bool is_followed = follows_call && !flow->flaw && !flow->has_hidden_edges &&
			   step->found_from != NO_STEP;
	bool is_joined =
		!is_followed || !flow_has_one_way_in(flow, first) || step->found_from != first - 1;
	uint32_t last = first;
	struct site *site;

	/* Data may decode as a call. A computed jump is taken to reach all that nothing else does.
	 */
	if (!step->is_reached || (flow->flaw && flow->has_hidden_edges) ||
	    (is_joined && (follows_longjmp(flow, first) || loop_starts_at(flow, first))))
		return nullptr;
	if (is_followed && !flow->has_doubtful_depths)
		last = slide_forward(flow, first, (struct slide_limits){.follows_call = true});
	if (last == NO_STEP || flow_instruction(flow, last)->traits & TRAIT_UNPROBEABLE)
		return nullptr;
	site = planner_add_at(planner, flow->file, flow_instruction(flow, last), SITE_RETURNED);
	if (site) {
		site->returned = describe(flow, first, last);
		site->returned.is_joined = is_joined;
	}
	return site;
}

static void add_calls(struct planner *planner, const struct callers *callers,
		      struct return_sites *sites)
{
	ARRAY_EACH(caller, &callers->calls) {
		const struct site *site = caller->flow->steps.items[caller->step].ends_part
						  ? nullptr
						  : add_at(planner, caller->flow, caller->step + 1);

		if (!site) {
			sites->unusable++;
			continue;
		}
		sites->count++;
		sites->stepped += (site->action.flags & SITE_STEPPED) != 0;
		sites->joined += site->returned.is_joined;
	}
}

struct jumpers {
	size_t count;
	const struct flow *all[JUMPERS_LIMIT];
};

static void note_jumpers(struct jumpers *jumpers, const struct callers *callers)
{
	ARRAY_EACH(jump, &callers->jumps) {
		size_t i = 0;

		while (i < jumpers->count && jumpers->all[i] != jump->flow)
			i++;
		if (i == jumpers->count && i < JUMPERS_LIMIT)
			jumpers->all[jumpers->count++] = jump->flow;
	}
}

struct return_sites return_sites_add(struct planner *planner, const struct callers *callers)
{
	size_t limit = planner->options->caller_limit;
	struct return_sites sites = {};
	struct jumpers jumpers = {};

	add_calls(planner, callers, &sites);
	note_jumpers(&jumpers, callers);
	for (size_t i = 0; i < jumpers.count && sites.count < limit; i++) {
		CLEANUP(callers_free) struct callers further;

		callers_find(planner, jumpers.all[i], limit - sites.count, &further);
		add_calls(planner, &further, &sites);
		note_jumpers(&jumpers, &further);
	}
	return sites;
}

int plan_return_site(struct code_file *file, uint64_t return_address, bool is_go, struct plan *plan)
{
	struct planner planner = {file, &(struct region_match){.is_go = is_go},
				  &(struct plan_options){}, plan, 0};
	const struct flow *flow;
	uint32_t step;

	*plan = (struct plan){};
	code_file_refresh(file);
	planner.status = code_file_step(file, return_address, &flow, &step);
	/* The address comes from the target's stack, so it may be anything. */
	if (flow && flow_instruction(flow, step)->address == return_address)
		add_at(&planner, flow, step);
	if (planner.status || plan->refusal)
		plan_free(plan);
	return planner.status;
}

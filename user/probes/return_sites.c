#include "probes/return_sites.h"

#include "base/cleanup.h"
#include "probes/known_functions.h"
#include "probes/loops.h"
#include "probes/slide.h"

#include <string.h>

enum {
	JUMPERS_LIMIT = 16 /* functions that jump to it, whose callers are probed too */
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

/* Null if the call can have no return site. */
static struct site *add_after(struct planner *planner, const struct flow *flow, uint32_t call)
{
	if (flow->steps.items[call].ends_part)
		return nullptr;

	uint32_t first = call + 1, last = first;
	const struct step *step = &flow->steps.items[first];
	bool is_followed = !flow->flaw && !flow->has_hidden_edges && step->found_from != NO_STEP;
	bool is_joined =
		!is_followed || !flow_has_one_way_in(flow, first) || step->found_from != call;
	struct site *site;

	/* Data may decode as a call, and a computed jump is taken to reach all other code. */
	if (!step->is_reached || (flow->flaw && flow->has_hidden_edges) ||
	    (is_joined && (follows_longjmp(flow, first) || loop_starts_at(flow, first))))
		return nullptr;
	if (is_followed && !flow->has_conflicting_depths)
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
		const struct site *site = add_after(planner, caller->flow, caller->step);

		if (!site) {
			sites->unusable++;
			continue;
		}
		sites->count++;
		sites->stepped += (site->action.flags & SITE_STEPPED) != 0;
		sites->joined += site->returned.is_joined;
	}
}

struct return_sites return_sites_add(struct planner *planner, const struct callers *callers)
{
	size_t limit = planner->options->caller_limit;
	struct return_sites sites = {};
	struct flow_list jumpers = {};

	add_calls(planner, callers, &sites);
	ARRAY_EACH(jump, &callers->jumps)
		flow_list_add(&jumpers, jump->flow);
	for (size_t i = 0; i < jumpers.count && i < JUMPERS_LIMIT && sites.count < limit; i++) {
		CLEANUP(callers_free) struct callers further;

		callers_find(planner, jumpers.all[i], limit - sites.count, &further);
		add_calls(planner, &further, &sites);
		ARRAY_EACH(jump, &further.jumps)
			flow_list_add(&jumpers, jump->flow);
	}
	return sites;
}

/*
 * Where an x86-64 signal handler returns to. Unwinders know it by an entry that starts one byte
 * early; without one they go by its bytes, which must then stay as they are.
 */
static bool is_signal_trampoline(struct code_file *file, uint64_t address)
{
	static const uint8_t SIGRETURN[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
	const uint8_t *code = elf_file_bytes(file->elf, address, sizeof(SIGRETURN));
	struct function_bounds bounds;

	return code && !memcmp(code, SIGRETURN, sizeof(SIGRETURN)) &&
	       elf_file_function_at(file->elf, address - 1, &bounds) &&
	       bounds.range.address == address - 1;
}

int plan_return_site(struct code_file *file, uint64_t return_address, bool is_go, struct plan *plan)
{
	struct planner planner = {file, &(struct region_match){.is_go = is_go},
				  &(struct plan_options){}, plan, 0};
	const struct instruction *call;
	struct instruction first;
	const struct flow *flow;
	uint32_t step;

	*plan = (struct plan){};
	code_file_refresh(file);
	planner.status = code_file_step(file, return_address - 1, &flow, &step);
	call = flow ? flow_instruction(flow, step) : nullptr;
	/* The address comes from the target's stack, so it may be anything. */
	if (is_signal_trampoline(file, return_address) &&
	    code_file_decode(file, return_address, &first))
		planner_add_at(&planner, file, &first, SITE_RETURNED);
	else if (call && instruction_is_call(call) &&
		 call->address + call->length == return_address)
		add_after(&planner, flow, step);
	if (planner.status || plan->refusal)
		plan_free(plan);
	return planner.status;
}

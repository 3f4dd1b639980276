#include "probes/ifunc_choices.h"

#include "probes/references.h"

enum {
	CHOICES_LIMIT = 32,
	RESOLVER_LIMIT = 1024 /* steps */
};

struct choices {
	size_t count;
	uint64_t all[CHOICES_LIMIT];
};

/* The resolver may return a register, as it is before a step, plus an offset. */
struct source {
	uint32_t step;
	int32_t offset;
	uint32_t number;
};

struct search {
	const struct flow *flow;
	struct choices *choices;
	size_t count;
	struct source sources[RESOLVER_LIMIT];
};

static bool choices_contain(const struct choices *choices, uint64_t address)
{
	for (size_t i = 0; i < choices->count; i++)
		if (choices->all[i] == address)
			return true;
	return false;
}

static bool add_choice(struct choices *choices, uint64_t address)
{
	if (choices_contain(choices, address))
		return true;
	if (choices->count == CHOICES_LIMIT)
		return false;
	choices->all[choices->count++] = address;
	return true;
}

static bool add_source(struct search *search, struct source source)
{
	for (const struct source *known = search->sources; known < search->sources + search->count;
	     known++)
		if (known->step == source.step && known->number == source.number)
			return known->offset == source.offset;
	if (source.number == NO_REGISTER || search->count == RESOLVER_LIMIT ||
	    !code_file_spend(search->flow->file, 1 + search->count / 16))
		return false;
	search->sources[search->count++] = source;
	return true;
}

/* Follows a value back over the instruction at source.step. False if its origin is not known. */
static bool step_back(struct search *search, struct source source)
{
	const struct instruction *instruction = flow_instruction(search->flow, source.step);
	struct callee callee;

	if (instruction_is_call(instruction) && source.number == RESULT_REGISTER)
		return false;
	if (!(instruction->writes & register_bit(source.number)))
		return add_source(search, source);
	switch (instruction->destination == source.number ? instruction->operation
							  : OPERATION_OTHER) {
	case OPERATION_CONSTANT:
		return add_choice(search->choices, instruction->target + source.offset);
	case OPERATION_OFFSET:
		return !source.offset &&
		       add_source(search, (struct source){source.step, instruction->constant,
							  instruction->source});
	case OPERATION_SELECT:
		return add_source(search, (struct source){source.step, source.offset,
							  instruction->source}) &&
		       add_source(search,
				  (struct source){source.step, source.offset, instruction->addend});
	case OPERATION_LOAD:
		return !source.offset &&
		       callee_in_own_slot(search->flow->file, instruction->target, &callee) &&
		       add_choice(search->choices, callee.address);
	default:
		return false;
	}
}

static bool find_choices(struct planner *planner, uint64_t resolver, struct choices *choices)
{
	struct search search = {planner_flow(planner, planner->file, resolver), choices, 0, {{}}};
	const struct flow *flow = search.flow;

	choices->count = 0;
	if (!flow || flow->flaw || flow->has_hidden_edges || flow->tails.count)
		return false;
	ARRAY_EACH(step, &flow->returns)
		if (!add_source(&search, (struct source){*step, 0, RESULT_REGISTER}))
			return false;
	for (size_t i = 0; i < search.count; i++) {
		struct source source = search.sources[i];

		if (!source.step)
			return false;
		FLOW_EACH_EDGE_INTO(edge, flow, source.step)
			if (!step_back(&search,
				       (struct source){edge->from, source.offset, source.number}))
				return false;
	}
	return choices->count;
}

/* A call that one choice passes on to another would count twice. */
static bool runs_another(const struct flow *flow, const struct choices *choices)
{
	uint64_t own = flow_instruction(flow, 0)->address;

	ARRAY_EACH(step, &flow->steps) {
		const struct instruction *instruction = &step->instruction;

		if (step->is_reached && instruction->transfer != TRANSFER_NONE &&
		    instruction->target != own && choices_contain(choices, instruction->target))
			return true;
	}
	return false;
}

static bool are_apart(struct planner *planner, const struct choices *choices)
{
	for (size_t i = 0; i < choices->count; i++) {
		const struct flow *flow = planner_flow(planner, planner->file, choices->all[i]);

		if (!flow || flow->flaw || runs_another(flow, choices))
			return false;
	}
	return true;
}

/* The name of an IFUNC that has one of the same choices, or NULL. */
static const char *find_sharing_ifunc(struct planner *planner, uint64_t resolver,
				      const struct choices *choices)
{
	size_t count;
	const struct function_bounds *ifuncs = elf_file_ifuncs(planner->file->elf, &count);
	const char *sharing = nullptr;
	struct choices others;

	for (size_t i = 0; i < count && code_file_spend(planner->file, 1); i++) {
		if (ifuncs[i].range.address == resolver || (sharing && *sharing != '_'))
			continue;
		find_choices(planner, ifuncs[i].range.address, &others);
		for (size_t j = 0; j < others.count; j++)
			if (choices_contain(choices, others.all[j]))
				sharing = ifuncs[i].symbol;
	}
	return sharing;
}

const char *ifunc_choices_find_owner(struct planner *planner, uint64_t function)
{
	return find_sharing_ifunc(planner, 0, &(struct choices){1, {function}});
}

static void note_other_callers(struct planner *planner, uint64_t resolver,
			       const struct choices *choices)
{
	const char *sharing = find_sharing_ifunc(planner, resolver, choices);
	struct function_bounds caller;

	if (sharing)
		planner_note_extra(planner,
				   "it may share its code with %.200s, whose calls are counted too",
				   sharing);
	for (size_t i = 0; i < choices->count; i++)
		if (references_find_outside_caller(planner, choices->all[i], &caller))
			planner_note_extra(
				planner,
				"%.200s calls one of its implementations directly, which counts too",
				caller.symbol ?: "another function");
}

static void expand(struct planner *planner, const struct code_point *point, code_points *into)
{
	struct choices choices;

	if (!point->is_resolver) {
		planner_check(planner, ARRAY_ADD(into, *point));
		return;
	}
	if (!find_choices(planner, point->address, &choices) || !are_apart(planner, &choices)) {
		planner_refuse(
			planner,
			"it is an IFUNC that is not yet bound to code of its file, and its resolver's choices are not certain; attach with -p once it has run, or name the implementation");
		return;
	}
	for (size_t i = 0; i < choices.count; i++)
		planner_check(planner, ARRAY_ADD(into, {.address = choices.all[i]}));
	note_other_callers(planner, point->address, &choices);
}

void ifunc_choices_expand(struct planner *planner, struct region_match *chosen)
{
	ARRAY_EACH(point, &planner->match->begins)
		expand(planner, point, &chosen->begins);
	ARRAY_EACH(point, &planner->match->ends)
		expand(planner, point, &chosen->ends);
}

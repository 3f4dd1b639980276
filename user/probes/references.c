#include "probes/references.h"

#include "base/cleanup.h"
#include "probes/reference_index.h"

#include <string.h>

enum {
	SHORT_JUMP_REACH = 130 /* bytes */
};

struct search {
	struct planner *planner;
	const struct flow *function;
	struct callers *callers;
	size_t limit;
};

static const struct reference_index *index_of(struct planner *planner, struct code_file *file)
{
	const struct reference_index *index = nullptr;

	return planner_check(planner, reference_index_of(file, &index)) ? index : nullptr;
}

static bool is_listed(const struct callers *callers, struct caller caller)
{
	ARRAY_EACH(known, &callers->calls)
		if (known->flow == caller.flow && known->step == caller.step)
			return true;
	ARRAY_EACH(known, &callers->jumps)
		if (known->flow == caller.flow && known->step == caller.step)
			return true;
	return false;
}

/* Decodes the function around bytes that look like a branch to `target`. */
static void examine(struct search *search, struct code_file *file, uint64_t from, uint64_t target)
{
	struct callers *callers = search->callers;
	const struct instruction *instruction;
	struct caller caller;

	if (callee_is_stub(file, from) ||
	    !planner_check(search->planner, code_file_step(file, from, &caller.flow, &caller.step)))
		return;
	if (!caller.flow) {
		callers->has_others = true;
		return;
	}
	instruction = flow_instruction(caller.flow, caller.step);
	if (instruction->target != target || instruction->transfer == TRANSFER_NONE ||
	    is_listed(callers, caller))
		return;
	if (caller.flow->flaw || !caller.flow->steps.items[caller.step].is_reached)
		callers->has_others = true;
	else if (instruction_is_call(instruction))
		planner_check(search->planner, ARRAY_ADD(&callers->calls, caller));
	else if (caller.flow != search->function || target != flow_address(caller.flow))
		planner_check(search->planner, ARRAY_ADD(&callers->jumps, caller));
}

static void add_branches(struct search *search, struct code_file *file,
			 const struct reference_index *index, uint64_t target)
{
	struct callers *callers = search->callers;
	size_t count = address_map_count(&index->branches, target);
	const struct address_pair *first = address_map_find(&index->branches, target);

	if (callers->calls.count + callers->jumps.count + count > search->limit) {
		callers->has_others = callers->is_past_limit = true;
		return;
	}
	for (size_t i = 0; i < count; i++)
		examine(search, file, first[i].value, target);
}

/* Of a function's several names, one is its symbol and one may have been asked for. */
static bool is_name(const struct search *search, const char *symbol)
{
	const char *names[] = {search->function->symbol, search->planner->match->name};

	for (size_t i = 0; symbol && i < LENGTH(names); i++)
		if (names[i] && strcmp(names[i], symbol) == 0)
			return true;
	return false;
}

static void add_indirect_branches(struct search *search, struct code_file *file,
				  const struct reference_index *index)
{
	ARRAY_EACH(indirection, &index->indirections) {
		const struct callee *callee = &indirection->callee;

		if (callee->kind == CALLEE_LOCAL
			    ? file == search->function->file &&
				      callee->address == flow_address(search->function)
			    : search->callers->is_exported && is_name(search, callee->symbol))
			add_branches(search, file, index, indirection->via);
	}
}

/* The index leaves out x86-64's two-byte jumps, since too many other bytes look like one. */
static void add_near_branches(struct search *search)
{
	struct code_file *file = search->function->file;
	uint64_t address = flow_address(search->function), at = 0, target;
	struct code_range near = code_file_around(file, address, SHORT_JUMP_REACH);
	const uint8_t *bytes = elf_file_bytes(file->elf, near.address, near.size);
	struct function_bounds bounds;

	while (bytes && file->architecture->next_branch(bytes, near, &at, &target))
		if (target == address &&
		    elf_file_function_at(file->elf, near.address + at - 1, &bounds))
			examine(search, file, near.address + at - 1, target);
}

void callers_find(struct planner *planner, const struct flow *function, size_t limit,
		  struct callers *callers)
{
	const struct reference_index *index = index_of(planner, function->file);
	struct search search = {planner, function, callers, limit};
	uint64_t address = flow_address(function);

	/* Go also finds methods by their offsets. */
	*callers = (struct callers){.has_others = !index || planner->match->is_go};
	if (!index)
		return;
	callers->is_exported = address_map_find(&index->exports, address);
	callers->is_address_taken = address_map_find(&index->pointers, address);
	callers->has_others |= callers->is_address_taken;
	add_branches(&search, function->file, index, address);
	add_indirect_branches(&search, function->file, index);
	add_near_branches(&search);
}

void callers_add_importers(struct planner *planner, const struct flow *function, size_t limit,
			   struct callers *callers)
{
	struct search search = {planner, function, callers, limit};
	const char *asked = planner->match->name;

	for (size_t i = 0; callers->is_exported && i < planner->options->file_count; i++) {
		struct code_file *file = planner->options->files[i];
		const struct reference_index *index;

		if (file == function->file ||
		    !((function->symbol && elf_file_imports(file->elf, function->symbol)) ||
		      (asked && elf_file_imports(file->elf, asked))))
			continue;
		callers->has_others = true; /* the file may also take its address */
		index = index_of(planner, file);
		if (index)
			add_indirect_branches(&search, file, index);
	}
}

void callers_free(struct callers *callers)
{
	ARRAY_FREE(&callers->calls);
	ARRAY_FREE(&callers->jumps);
}

bool callers_are_known(const struct callers *callers, const struct flow *function)
{
	return !callers->has_others &&
	       (!callers->is_exported || elf_file_facts(function->file->elf)->is_program);
}

bool callers_may_use_pointer(const struct callers *callers, const struct flow *function)
{
	const struct elf_facts *facts = elf_file_facts(function->file->elf);

	return callers->is_address_taken || facts->is_go ||
	       (callers->is_exported && !facts->is_program);
}

bool references_exist(struct planner *planner, const struct flow *function)
{
	CLEANUP(callers_free) struct callers callers;

	callers_find(planner, function, 0, &callers);
	return callers.has_others || callers.is_exported || callers.jumps.count;
}

bool references_is_body(const struct region_match *match, uint64_t address)
{
	ARRAY_EACH(body, &match->begins)
		if (body->address == address)
			return true;
	return false;
}

static bool is_in_a_body(struct planner *planner, uint64_t address)
{
	ARRAY_EACH(body, &planner->match->begins) {
		const struct flow *flow = planner_flow(planner, planner->file, body->address);

		if (flow && flow_part_at(flow, address))
			return true;
	}
	return false;
}

bool references_find_outside_caller(struct planner *planner, uint64_t address,
				    struct function_bounds *caller)
{
	struct code_file *file = planner->file;
	const struct reference_index *index = index_of(planner, file);
	const struct address_pair *first =
		index ? address_map_find(&index->branches, address) : nullptr;
	size_t count = first ? address_map_count(&index->branches, address) : 0;

	for (size_t i = 0; i < count; i++)
		if (elf_file_function_at(file->elf, first[i].value, caller) &&
		    (!code_file_spend(file, planner->match->begins.count) ||
		     !is_in_a_body(planner, first[i].value)))
			return true;
	return false;
}

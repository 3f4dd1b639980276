#include "probes/uretprobes.h"

#include "probes/known_functions.h"
#include "probes/stack.h"
#include "symbols/loaded_sections.h"

#include <string.h>

static void add_targets(struct planner *planner, struct flow_list *chain, struct code_file *file,
			struct callee callee)
{
	struct bindings bindings;

	callee_bind(file, planner->options, callee, &bindings);
	for (const struct binding *binding = bindings.all; binding < bindings.all + bindings.count;
	     binding++) {
		const struct flow *flow =
			binding->callee.kind == CALLEE_LOCAL
				? planner_flow(planner, binding->file, binding->callee.address)
				: nullptr;

		if (flow)
			flow_list_add(chain, flow);
	}
}

/* The functions that it reaches by tail jumps have the same return address. */
static bool uses_return_address(struct planner *planner, const struct flow *flow)
{
	struct flow_list chain = {1, {flow}};

	for (size_t i = 0; i < chain.count; i++) {
		flow = chain.all[i];
		if (flow->reads_return_address || flow->flaw || known_inspects_caller(flow->symbol))
			return true;
		ARRAY_EACH(tail, &flow->tails) {
			if (known_inspects_caller(tail->callee.symbol))
				return true;
			add_targets(planner, &chain, flow->file, tail->callee);
		}
	}
	return false;
}

const char *uretprobe_allowed_because(struct planner *planner, const struct flow *flow)
{
	enum uretprobe_policy policy = planner->options->uretprobes;
	bool runs_nothing_else = !flow->calls.count && !flow->tails.count &&
				 !flow->makes_system_calls && !flow->has_hidden_edges &&
				 !flow->may_hide_tail;

	/* Go walks and moves its stacks, and the kernel nests only 64 uretprobes. */
	if (policy == URETPROBES_NEVER || elf_file_facts(flow->file->elf)->is_go ||
	    (!flow->returns.count && !flow->tails.count) || flow_calls_itself(flow) ||
	    uses_return_address(planner, flow))
		return nullptr;
	if (policy == URETPROBES_ASKED)
		return "--returns hook was given";
	return runs_nothing_else && stack_is_private(flow)
		       ? "it is a leaf, and nothing in the process can interrupt it, so a uretprobe is safe"
		       : nullptr;
}

/* The C library can install handlers and load code, but does so only when a program asks. */
static bool is_c_library(struct elf_file *file)
{
	static const char *const PREFIXES[] = {"libc.so.", "libm.so.", "ld-linux"};
	const char *soname = elf_file_facts(file)->soname;

	for (size_t i = 0; soname && i < LENGTH(PREFIXES); i++)
		if (!strncmp(soname, PREFIXES[i], strlen(PREFIXES[i])))
			return true;
	return false;
}

/* Any bytes that look like x86-64's syscall or int $0x80 count. */
static bool has_system_call(struct elf_file *file)
{
	bool has_code = false;
	struct loaded_section section;

	for (size_t cursor = 0; elf_file_next_section(file, &cursor, &section);) {
		if (section.kind != SECTION_CODE)
			continue;
		has_code = true;
		if (memmem(section.bytes, section.range.size, "\x0f\x05", 2) ||
		    memmem(section.bytes, section.range.size, "\xcd\x80", 2))
			return true;
	}
	return !has_code;
}

static bool imports_an_interrupter(struct elf_file *file)
{
	size_t count;
	const struct elf_slot *slots = elf_file_slots(file, &count);

	for (size_t i = 0; i < count; i++)
		if (known_interrupter(slots[i].symbol))
			return true;
	return !count;
}

bool process_is_safe_for_uretprobes(struct elf_file *const *files, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (elf_file_facts(files[i])->machine != MACHINE_X86_64 ||
		    (!is_c_library(files[i]) &&
		     (imports_an_interrupter(files[i]) || has_system_call(files[i]))))
			return false;
	return count;
}

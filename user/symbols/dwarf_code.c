#include "symbols/dwarf_code.h"

#include "symbols/debug_file.h"

#include <dwarf.h>
#include <string.h>

enum {
	DEEPEST = 256,
	MOST_RANGES = 1 << 16,
};

struct walk {
	struct elf_file *file;
	dwarf_visitor *visit;
	void *context;
	const void *position; /* the last DIE seen */
};

uint64_t dwarf_code_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &value) ? 0 : value;
}

const char *dwarf_code_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

const char *dwarf_code_call_file(Dwarf_Die *die)
{
	Dwarf_Files *files;
	Dwarf_Die root;
	size_t count;

	if (!dwarf_diecu(die, &root, nullptr, nullptr) || dwarf_getsrcfiles(&root, &files, &count))
		return nullptr;
	return dwarf_filesrc(files, dwarf_code_number(die, DW_AT_call_file), nullptr, nullptr);
}

/* Returns 0, since the rest is still of use. */
static int note_damage(struct elf_file *file)
{
	debug_file_note_unread(file, "an entry in it is damaged, or of an unknown form");
	return 0;
}

/* The linker leaves code that it discarded at or near address 0. */
static bool is_kept(struct elf_file *file, uint64_t start, uint64_t end)
{
	return start && start < end && elf_is_code(file, start) && elf_is_code(file, end - 1);
}

int dwarf_code_ranges(struct elf_file *file, Dwarf_Die *die, struct range_set *ranges)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	for (int i = 0;
	     i < MOST_RANGES && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0; i++)
		if (is_kept(file, start, end) && range_set_add(ranges, start, end))
			return -ENOMEM;
	return next < 0 ? note_damage(file) : 0;
}

/* Compilers list a function's entry first, and its cold part after. */
static uint64_t entry_of(struct elf_file *file, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	return dwarf_ranges(die, 0, &base, &start, &end) > 0 && is_kept(file, start, end) ? start
											  : 0;
}

/*
 * gcc splits a function and may inline the second part back. That shows as a copy of the function
 * inside itself, called from its own declaration; it is no call in the source.
 */
static bool is_rejoined_part(Dwarf_Die *die, const struct dwarf_scope *outer)
{
	uint64_t line = dwarf_code_number(die, DW_AT_call_line);
	Dwarf_Die around = outer->die;
	const char *name, *outer_name;

	if (line != dwarf_code_number(die, DW_AT_decl_line) ||
	    dwarf_code_number(die, DW_AT_call_column) != dwarf_code_number(die, DW_AT_decl_column))
		return false;
	name = dwarf_code_string(die, DW_AT_name);
	outer_name = dwarf_code_string(&around, DW_AT_name);
	return name && outer_name && strcmp(name, outer_name) == 0;
}

static int walk_children(struct walk *walk, Dwarf_Die *parent, const struct dwarf_scope *outer,
			 unsigned depth);

static int walk_scope(struct walk *walk, struct dwarf_scope *scope, unsigned depth)
{
	int status = walk->visit(walk->context, scope);

	if (status)
		return status == SCOPE_SKIP ? 0 : status;
	return walk_children(walk, &scope->die, scope, depth);
}

static int walk_die(struct walk *walk, Dwarf_Die *die, const struct dwarf_scope *outer,
		    unsigned depth)
{
	struct dwarf_scope scope = {.die = *die};

	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		scope.function = entry_of(walk->file, die);
		if (scope.function)
			return walk_scope(walk, &scope, depth);
		/* gcc defines lambdas and local classes inside a function that may have no code. */
		return dwarf_hasattr(die, DW_AT_declaration)
			       ? 0
			       : walk_children(walk, die, nullptr, depth);
	case DW_TAG_inlined_subroutine:
		if (!outer)
			return 0;
		if (is_rejoined_part(die, outer))
			return walk_children(walk, die, outer, depth);
		scope.function = outer->function;
		scope.outer = outer;
		return walk_scope(walk, &scope, depth);
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return walk_children(walk, die, outer, depth);
	default:
		return 0;
	}
}

static int walk_children(struct walk *walk, Dwarf_Die *parent, const struct dwarf_scope *outer,
			 unsigned depth)
{
	Dwarf_Die die;
	int result = depth == DEEPEST ? -1 : dwarf_child(parent, &die);

	for (; result == 0; result = dwarf_siblingof(&die, &die)) {
		int status;

		/* Sibling links that point back into what was walked would multiply the work. */
		if (die.addr <= walk->position)
			return note_damage(walk->file);
		walk->position = die.addr;
		status = walk_die(walk, &die, outer, depth + 1);
		if (status)
			return status;
	}
	return result < 0 ? note_damage(walk->file) : 0;
}

int dwarf_code_walk(struct elf_file *file, Dwarf_Die *root, dwarf_visitor *visit, void *context)
{
	struct walk walk = {file, visit, context, root->addr};

	return walk_children(&walk, root, nullptr, 0);
}

#include "symbols/source_points.h"

#include "base/cleanup.h"
#include "symbols/dwarf_code.h"
#include "symbols/dwarf_units.h"
#include "symbols/symbol_name.h"

#include <dwarf.h>

struct search {
	struct elf_file *file;
	struct source_point *points, *end;
	const struct dwarf_scope *scope;
	Dwarf_Die *root;
};

typedef int point_visitor(const struct search *search, struct source_point *point);

static struct source_point *first_from(const struct search *search, uint64_t address)
{
	struct source_point *low = search->points, *high = search->end;

	while (low < high) {
		struct source_point *middle = low + (high - low) / 2;

		if (middle->address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Visits the points in a DIE's code. Returns whether there are any, or -ENOMEM. */
static int visit_points(const struct search *search, Dwarf_Die *die, point_visitor *visit)
{
	CLEANUP(range_set_free) struct range_set ranges = {};
	int status = dwarf_code_ranges(search->file, die, &ranges);
	bool any = false;

	range_set_finish(&ranges);
	ARRAY_EACH(range, &ranges.all)
		for (struct source_point *point = first_from(search, range->address);
		     !status && point < search->end &&
		     point->address - range->address < range->size;
		     point++) {
			any = true;
			status = visit ? visit(search, point) : 0;
		}
	return status ?: any;
}

/* In C, a linkage name is an internal alias, such as glibc's __GI_memcpy. */
static const char *symbol_of(Dwarf_Die *die)
{
	const char *linked = dwarf_code_string(die, DW_AT_linkage_name);

	return linked && symbol_is_mangled(linked) ? linked : dwarf_code_string(die, DW_AT_name);
}

static int enter_scope(const struct search *search, struct source_point *point)
{
	Dwarf_Die die = search->scope->die;
	size_t depth = 0;
	struct source_level *caller;

	for (const struct dwarf_scope *outer = search->scope->outer; outer; outer = outer->outer)
		depth++;
	/* The linker may have folded several functions into this code. The first one counts. */
	if (!depth || depth != point->levels.count) {
		point->levels.items->symbol = point->levels.items->symbol ?: symbol_of(&die);
		return 0;
	}
	caller = &point->levels.items[depth - 1];
	caller->source = dwarf_code_call_file(&die);
	caller->line = dwarf_code_number(&die, DW_AT_call_line);
	return ARRAY_ADD(&point->levels, (struct source_level){.symbol = symbol_of(&die)});
}

static int visit_scope(void *context, const struct dwarf_scope *scope)
{
	struct search *search = context;
	Dwarf_Die die = scope->die;
	int any;

	search->scope = scope;
	any = visit_points(search, &die, enter_scope);
	/* A lambda's body may be described inside a function, while its code is elsewhere. */
	return any < 0 ? any : !any && scope->outer ? SCOPE_SKIP : 0;
}

static int find_line(const struct search *search, struct source_point *point)
{
	struct source_level *innermost = &point->levels.items[point->levels.count - 1];
	Dwarf_Line *line = dwarf_getsrc_die(search->root, point->address);
	int number;

	if (line && !dwarf_lineno(line, &number) && number > 0) {
		innermost->source = dwarf_linesrc(line, nullptr, nullptr);
		innermost->line = number;
	}
	return 0;
}

int source_points_describe(struct elf_file *file, struct source_point *points, size_t count)
{
	const struct dwarf_roots *roots = dwarf_units(file);
	Dwarf_Die root;
	struct search search = {file, points, points + count, nullptr, &root};
	int status = 0;

	for (struct source_point *point = points; !status && point < search.end; point++) {
		struct function_bounds bounds = {.range.address = point->address};

		elf_file_function_at(file, point->address, &bounds);
		point->function = bounds.range.address;
		status = ARRAY_ADD(&point->levels, (struct source_level){.symbol = bounds.symbol});
	}
	for (size_t i = 0; status >= 0 && i < roots->all.count; i++) {
		root = roots->all.items[i];
		status = visit_points(&search, &root, nullptr);
		if (status > 0)
			status = dwarf_code_walk(file, &root, visit_scope, &search)
					 ?: visit_points(&search, &root, find_line);
	}
	return status < 0 ? status : 0;
}

#include "symbols/source_lines.h"

#include "base/cleanup.h"
#include "symbols/dwarf_code.h"
#include "symbols/dwarf_units.h"
#include "symbols/go_table.h"
#include "symbols/line_table.h"
#include "symbols/symbol_name.h"

#include <dwarf.h>
#include <string.h>

/* One copy of a function: on its own, or inlined by a call from outside the range. */
struct copy {
	Dwarf_Die die;
	uint64_t function;
	struct range_set called; /* what calls within the range have inlined */
	struct range_set others; /* what all calls have */
};

struct search {
	struct elf_file *file;
	const struct region_spec *spec;
	struct region_match match;
	bool names_source;
	struct lookup seen;
	/* From the first instance. All others must come from the same file and function. */
	char path[PATH_MAX];
	uint64_t declared_at;
	const char *function_name;
	bool has_part, has_late_start;

	/* Of the current unit. */
	Dwarf_Die root;
	struct line_code code;
	ARRAY(struct copy) copies;
	struct lookup by_die;
};

static bool is_called_in_range(struct search *search, Dwarf_Die *die)
{
	uint64_t line = dwarf_code_number(die, DW_AT_call_line);

	return line >= search->spec->first_line && line <= search->spec->last_line &&
	       line_table_is_source(&search->root, search->spec, dwarf_code_call_file(die));
}

static int add_scope(void *context, const struct dwarf_scope *scope)
{
	struct search *search = context;
	Dwarf_Die die = scope->die;
	size_t index;

	if (scope->outer &&
	    lookup_find(&search->by_die, &scope->outer->die.addr, sizeof(die.addr), &index)) {
		struct copy *outer = &search->copies.items[index];

		if (dwarf_code_ranges(search->file, &die, &outer->others))
			return -ENOMEM;
		if (is_called_in_range(search, &die))
			return dwarf_code_ranges(search->file, &die, &outer->called) ?: SCOPE_SKIP;
	}
	return lookup_set(&search->by_die, &die.addr, sizeof(die.addr), search->copies.count)
		       ?: ARRAY_ADD(&search->copies, {.die = die, .function = scope->function});
}

/* Completes copy->called with the copy's own instructions of the range. */
static int gather_code(struct search *search, struct copy *copy)
{
	CLEANUP(range_set_free) struct range_set whole = {};
	CLEANUP(range_set_free) struct range_set own = {};

	if (dwarf_code_ranges(search->file, &copy->die, &whole))
		return -ENOMEM;
	range_set_finish(&whole);
	range_set_finish(&copy->others);
	ARRAY_EACH(range, &whole.all)
		if (range_set_complement(&copy->others, *range, &own))
			return -ENOMEM;
	ARRAY_EACH(range, &own.all)
		if (range_set_clip(&search->code.all, *range, &copy->called))
			return -ENOMEM;
	return 0;
}

static int check_same_source(struct search *search, struct copy *copy)
{
	uint64_t declared_at = dwarf_code_number(&copy->die, DW_AT_decl_line);
	const char *name = dwarf_code_string(&copy->die, DW_AT_name) ?: "?";
	char path[PATH_MAX] = "";

	if (search->code.path)
		line_table_full_path(&search->root, search->code.path, path);
	if (!search->path[0])
		memcpy(search->path, path, sizeof(path));
	if (path[0] && strcmp(path, search->path) != 0)
		return match_set_text(&search->match.refusal,
				      "both %s and %s have that name; give more of the path",
				      search->path, path);
	if (!search->function_name) {
		search->function_name = name;
		search->declared_at = declared_at;
	}
	/* Instances of a template differ in name, and Go leaves out the line. */
	if (declared_at != search->declared_at ||
	    (!declared_at && strcmp(name, search->function_name) != 0))
		return match_set_text(&search->match.refusal,
				      "the lines are in more than one function: %.200s and %.200s",
				      search->function_name, name);
	return 0;
}

/* If the range runs from a function's head into its .part, each would count as a pass. */
static void watch_for_split(struct search *search, struct copy *copy)
{
	struct function_bounds bounds;
	bool has_start = false;
	size_t stem_length;

	ARRAY_EACH(range, &copy->called.all)
		has_start |= range_set_touches(&search->code.first, *range);
	search->has_late_start |= !has_start;
	search->has_part |= elf_file_function_at(search->file, copy->function, &bounds) &&
			    bounds.symbol &&
			    symbol_clone_kind(bounds.symbol, &stem_length) == CLONE_PART;
}

static int add_instance(struct search *search, struct copy *copy)
{
	uint64_t called_at = dwarf_code_number(&copy->die, DW_AT_call_line);
	char where[LOCATION_SIZE];

	if (gather_code(search, copy))
		return -ENOMEM;
	if (!copy->called.all.count)
		return 0;
	watch_for_split(search, copy);
	search->match.is_go = go_table_covers(search->file, copy->function);
	match_location(search->file, copy->function,
		       called_at ? dwarf_code_call_file(&copy->die) : search->spec->scope,
		       called_at ?: search->spec->first_line, where);
	return check_same_source(search, copy)
		       ?: match_add_instance(&search->match, &search->seen, copy->function,
					     &copy->called, where);
}

static int search_unit(struct search *search)
{
	int status;

	search->code = (struct line_code){};
	status = line_table_read(&search->root, search->spec, &search->code);
	search->names_source |= search->code.names_source;
	if (!status && search->code.names_source)
		status = dwarf_code_walk(search->file, &search->root, add_scope, search);
	ARRAY_EACH(copy, &search->copies) {
		status = status ?: add_instance(search, copy);
		range_set_free(&copy->called);
		range_set_free(&copy->others);
	}
	ARRAY_FREE(&search->copies);
	lookup_free(&search->by_die);
	line_code_free(&search->code);
	return status;
}

static int conclude(struct search *search)
{
	struct region_match *match = &search->match;
	const char *unread = elf_file_unread_dwarf(search->file);

	if (unread &&
	    match_set_text(match->instances.count ? &match->missing : &match->refusal,
			   "DWARF that may describe these lines cannot be read: %s", unread))
		return -ENOMEM;
	if (!match->instances.count)
		return match_set_text(&match->refusal, "lines %u to %u of %s have no code",
				      search->spec->first_line, search->spec->last_line,
				      search->spec->scope);
	if (search->has_part && search->has_late_start && match->instances.count > 1)
		return match_set_text(&match->refusal,
				      "the compiler split %.200s within these lines; build with "
				      "-fno-partial-inlining",
				      search->function_name);
	return 0;
}

int source_lines_find(const struct region_search *request, struct region_matches *matches)
{
	struct search search = {.file = request->file, .spec = request->spec};
	const struct dwarf_roots *roots;
	int status = 0;

	if (!request->is_thorough)
		return 0;
	roots = dwarf_units(request->file);
	ARRAY_EACH(root, &roots->all) {
		search.root = *root;
		status = status ?: search_unit(&search);
	}
	lookup_free(&search.seen);
	if (!status && search.names_source)
		status = conclude(&search) ?: match_set_text(&search.match.name, "%s", search.spec->what) ?:
			 ARRAY_ADD(&matches->all, search.match);
	if (status)
		match_free(&search.match);
	return status;
}

int source_lines_suggest(struct elf_file *file, const struct region_spec *, struct near_names *near)
{
	const struct dwarf_roots *roots = dwarf_units(file);

	ARRAY_EACH(root, &roots->all)
		near_offer(near, basename(dwarf_code_string(root, DW_AT_name) ?: ""));
	return 0;
}

#include "symbols/match_functions.h"

#include "base/cleanup.h"
#include "symbols/bodies.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf_units.h"
#include "symbols/eh_frame.h"
#include "symbols/go_inlined.h"
#include "symbols/go_table.h"
#include "symbols/inlined.h"
#include "symbols/symbol_walk.h"

#include <inttypes.h>
#include <string.h>

static int add_body(struct region_matches *matches, const struct body *body, struct name *scratch)
{
	struct region_match *match =
		matches->all.count ? &matches->all.items[matches->all.count - 1] : nullptr;

	if (!match || strcmp(match->name, body->row) != 0)
		match = match_add(matches, body->row);
	if (!match)
		return -ENOMEM;
	match->is_go = body->symbol.is_go;
	if (body->shared_with &&
	    match_set_text(&match->extra,
			   "it shares its code with %.200s, whose calls are counted too",
			   symbol_name(body->shared_with, false, FORM_FULL, scratch)))
		return -ENOMEM;
	return ARRAY_ADD(&match->begins, {.address = body->address,
					  .is_clone = body->kind >= CLONE_SPECIALISED,
					  .is_part = body->kind == CLONE_PART,
					  .is_resolver = body->is_unresolved});
}

static int note_unread_dwarf(struct elf_file *file, struct region_matches *matches)
{
	const char *unread = elf_file_unread_dwarf(file);

	ARRAY_EACH(match, &matches->all)
		if (unread &&
		    match_set_text(
			    &match->missing,
			    "any inlined calls are not counted, since DWARF cannot be read: %s",
			    unread))
			return -ENOMEM;
	return 0;
}

/* Fills `matches`, which is empty, with a match for each row. */
static int find_named(const struct region_search *search, const char *text,
		      struct region_matches *matches)
{
	CLEANUP(name_pattern_free) struct name_pattern pattern;
	CLEANUP(bodies_free) struct bodies bodies = {};
	struct elf_file *file = search->file;
	int status = name_pattern_compile(text, &pattern);

	if (status || (!search->is_thorough && !bodies_exist_in_own_symbols(file, &pattern)))
		return status;
	debug_file_find(file);
	status = bodies_find(file, &pattern, search->ifuncs, &bodies);
	for (size_t i = 0; !status && i < bodies.all.count; i++)
		status = add_body(matches, &bodies.all.items[i], pattern.scratch);
	if (status || (!matches->all.count && (pattern.glob || pattern.version)))
		return status;
	if (file->facts.is_go && !dwarf_units(file)->all.count)
		return go_inlined_report(file, &pattern, matches);
	return inlined_add(file, &pattern, matches) ?: note_unread_dwarf(file, matches);
}

int match_functions(const struct region_search *search, struct region_matches *matches)
{
	CLEANUP(region_matches_free) struct region_matches found = {};
	int status = find_named(search, search->spec->begin, &found);

	ARRAY_EACH(match, &found.all)
		if (!status && !(status = ARRAY_ADD(&matches->all, *match)))
			*match = (struct region_match){};
	return status;
}

/* Makes the entries of a function one side of a pair. */
static int join_side(struct region_match *pair, const struct region_match *function, bool is_end)
{
	pair->is_go |= function->is_go;
	for (size_t i = 0; i < function->begins.count; i++)
		if (is_end ? ARRAY_ADD(&pair->ends, function->begins.items[i])
			   : ARRAY_ADD(&pair->begins, function->begins.items[i]))
			return -ENOMEM;
	if (function->extra &&
	    match_set_text(&pair->extra, "%.200s: %s", function->name, function->extra))
		return -ENOMEM;
	if (function->refusal)
		return match_set_text(&pair->refusal, "%.200s: %s", function->name,
				      function->refusal);
	if (function->instances.count)
		return match_set_text(
			function->begins.count ? &pair->missing : &pair->refusal,
			"%.200s was inlined in %s, where its calls cannot be seen; mark it "
			"noinline",
			function->name, function->instances.items[0].where);
	if (function->missing)
		return match_set_text(&pair->missing, "%.200s: %s", function->name,
				      function->missing);
	return 0;
}

static int refuse_shared_ends(struct region_match *pair)
{
	CLEANUP(lookup_free) struct lookup begins = {};
	size_t index;

	ARRAY_EACH(begin, &pair->begins)
		if (lookup_set(&begins, &begin->address, sizeof(uint64_t), 0))
			return -ENOMEM;
	ARRAY_EACH(end, &pair->ends)
		if (lookup_find(&begins, &end->address, sizeof(uint64_t), &index))
			return match_set_text(
				&pair->refusal,
				"its begin and end are the same code, at 0x%" PRIx64
				"; if identical functions were folded, make them differ",
				end->address);
	return 0;
}

int match_pair(const struct region_search *search, struct region_matches *matches)
{
	CLEANUP(region_matches_free) struct region_matches begins = {};
	CLEANUP(region_matches_free) struct region_matches ends = {};
	struct region_match *pair;
	int status = find_named(search, search->spec->begin, &begins)
			     ?: find_named(search, search->spec->end, &ends);

	if (status || (!begins.all.count && !ends.all.count))
		return status;
	pair = match_add(matches, search->spec->what);
	if (!pair)
		return -ENOMEM;
	ARRAY_EACH(function, &begins.all)
		status = status ?: join_side(pair, function, false);
	ARRAY_EACH(function, &ends.all)
		status = status ?: join_side(pair, function, true);
	return status ?: refuse_shared_ends(pair);
}

int match_address(const struct region_search *search, struct region_matches *matches)
{
	struct elf_file *file = search->file;
	uint64_t address = search->spec->address;
	enum clone_kind kind = CLONE_NONE;
	struct function_bounds bounds;
	struct region_match *match;
	char location[LOCATION_SIZE];
	size_t stem_length;

	/* Every library has something at a small address. */
	if ((!search->spec->file && !file->facts.is_program) || !elf_is_code(file, address))
		return 0;
	match = match_add(matches, search->spec->what);
	if (!match)
		return -ENOMEM;
	debug_file_find(file);
	if (!elf_file_function_at(file, address, &bounds))
		return match_set_text(&match->refusal,
				      "no symbol or unwind table shows a function at that address");
	if (bounds.range.address != address)
		return match_set_text(
			&match->refusal,
			"that address is inside a function, which starts at 0x%" PRIx64,
			bounds.range.address);
	match->is_go = go_table_covers(file, address);
	if (bounds.symbol && !match->is_go)
		kind = symbol_clone_kind(bounds.symbol, &stem_length);
	if (kind == CLONE_COLD)
		return match_set_text(&match->refusal,
				      "that is the cold part of %s, which is not called",
				      match_location(file, address, nullptr, 0, location));
	if (!bounds.symbol && eh_frame_is_mid_call(file, address))
		return match_set_text(
			&match->refusal,
			"the code there continues another function, and is not called");
	return ARRAY_ADD(&match->begins,
			 {.address = address, .is_clone = kind >= CLONE_SPECIALISED});
}

int match_functions_list(struct elf_file *file, const char *pattern, struct region_names *names)
{
	CLEANUP(name_pattern_free) struct name_pattern compiled;
	int status = name_pattern_compile(pattern, &compiled);
	struct symbol symbol;

	debug_file_find(file);
	for (struct symbol_walk walk = {.file = file}; !status && symbol_walk_next(&walk, &symbol);)
		if (name_pattern_matches(&compiled, symbol.name, symbol.is_go))
			status = match_add_name(names, symbol_name(symbol.name, symbol.is_go,
								   FORM_FULL, compiled.scratch));
	return status;
}

/* Whether `wanted` is `name` without some of its namespaces or its package. */
static bool is_tail_of(const char *name, const char *wanted)
{
	size_t length = strlen(name), tail = strlen(wanted);

	return length > tail && strcmp(name + length - tail, wanted) == 0 &&
	       strchr(":./", name[length - tail - 1]);
}

int match_functions_suggest(struct elf_file *file, const struct region_spec *,
			    struct near_names *near)
{
	const char *wanted = near->wanted;
	enum name_form form = strchr(wanted, '(') ? FORM_NO_RETURN : FORM_PLAIN;
	struct symbol symbol;
	struct name name;

	for (struct symbol_walk walk = {.file = file}; symbol_walk_next(&walk, &symbol);) {
		const char *text = symbol_name(symbol.name, symbol.is_go, form, &name);

		/* Compared with itself, it ranks first. */
		near->wanted = is_tail_of(text, wanted) ? text : wanted;
		near_offer(near, text);
	}
	near->wanted = wanted;
	return 0;
}

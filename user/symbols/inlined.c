#include "symbols/inlined.h"

#include "base/cleanup.h"
#include "symbols/go_table.h"
#include "symbols/inline_index.h"
#include "symbols/match_parts.h"
#include "symbols/source_names.h"

#include <dwarf.h>
#include <string.h>

/* What is known of an origin's row; any other value is the row's index plus FIRST_ROW. */
enum {
	ROW_UNKNOWN,
	ROW_NONE,
	FIRST_ROW
};

struct search {
	struct elf_file *file;
	const struct name_pattern *pattern;
	struct region_matches *matches;
	struct inline_index *index;
	size_t *row_of_origin;
	struct lookup by_name, by_address; /* -> index in matches */
	struct lookup *seen;		   /* instances, for each origin */
};

static int learn_rows(struct search *search)
{
	size_t row;

	for (row = 0; row < search->matches->all.count; row++) {
		struct region_match *match = &search->matches->all.items[row];

		if (lookup_set(&search->by_name, match->name, strlen(match->name), row))
			return -ENOMEM;
		ARRAY_EACH(begin, &match->begins)
			if (lookup_set(&search->by_address, &begin->address, sizeof(uint64_t), row))
				return -ENOMEM;
	}
	/*
	 * Matching by address also covers aliases, and functions whose DWARF has no linkage name.
	 */
	ARRAY_EACH(body, &search->index->bodies)
		if (lookup_find(&search->by_address, &body->function, sizeof(uint64_t), &row) &&
		    !search->matches->all.items[row].extra)
			search->row_of_origin[body->origin] = FIRST_ROW + row;
	return 0;
}

/* Writes the row's name for an origin that matches the pattern. */
static bool name_row(const struct search *search, const struct origin *origin, bool is_go,
		     struct name *name)
{
	const struct name_pattern *pattern = search->pattern;
	const char *symbol = origin->symbol ?: origin->name;

	if ((origin->symbol || is_go || pattern->glob) &&
	    name_pattern_matches(pattern, symbol, is_go)) {
		symbol_name(symbol, is_go, FORM_FULL, name);
		return true;
	}
	return !is_go && !pattern->glob && !symbol_is_mangled(symbol) &&
	       source_name_matches(pattern, search->index, origin, name);
}

static int find_row(struct search *search, size_t origin, uint64_t function)
{
	bool is_go = go_table_covers(search->file, function);
	struct name name;
	size_t row;

	if (search->row_of_origin[origin] != ROW_UNKNOWN)
		return 0;
	search->row_of_origin[origin] = ROW_NONE;
	if (!name_row(search, &search->index->origins.items[origin], is_go, &name))
		return 0;
	if (!lookup_find(&search->by_name, name.text, strlen(name.text), &row)) {
		if (search->pattern->glob)
			return 0;
		row = search->matches->all.count;
		if (!match_add(search->matches, name.text) ||
		    lookup_set(&search->by_name, name.text, strlen(name.text), row))
			return -ENOMEM;
		search->matches->all.items[row].is_go = is_go;
	}
	search->row_of_origin[origin] = FIRST_ROW + row;
	return 0;
}

/* One variant of a constructor or destructor inside another is the same call. */
static bool is_within_same_call(const struct search *search, const struct instance *copy)
{
	const struct origin *origins = search->index->origins.items;

	return copy->outer != copy->origin &&
	       search->row_of_origin[copy->outer] == search->row_of_origin[copy->origin] &&
	       origins[copy->origin].symbol && symbol_variant(origins[copy->origin].symbol);
}

static int add_copy(struct search *search, const struct instance *copy)
{
	CLEANUP(range_set_free) struct range_set ranges = {};
	char where[LOCATION_SIZE];
	Dwarf_Die die = copy->die;
	size_t row;

	if (find_row(search, copy->origin, copy->function))
		return -ENOMEM;
	if (search->row_of_origin[copy->origin] == ROW_NONE)
		return 0;
	if (find_row(search, copy->outer, copy->function))
		return -ENOMEM;
	if (is_within_same_call(search, copy))
		return 0;
	row = search->row_of_origin[copy->origin] - FIRST_ROW;
	match_location(search->file, copy->function, dwarf_code_call_file(&die),
		       dwarf_code_number(&die, DW_AT_call_line), where);
	return dwarf_code_ranges(search->file, &die, &ranges)
		       ?: match_add_instance(&search->matches->all.items[row],
					     &search->seen[copy->origin], copy->function, &ranges,
					     where);
}

/* A function whose copies were all optimised away has no code to measure. */
static void drop_empty(struct region_matches *matches)
{
	size_t kept = 0;

	ARRAY_EACH(match, &matches->all)
		if (match->begins.count || match->instances.count || match->refusal)
			matches->all.items[kept++] = *match;
		else
			match_free(match);
	matches->all.count = kept;
}

int inlined_add(struct elf_file *file, const struct name_pattern *pattern,
		struct region_matches *matches)
{
	struct search search = {.file = file, .pattern = pattern, .matches = matches};
	int status = inline_index_get(file, &search.index);
	size_t count = search.index ? search.index->origins.count : 0;

	if (status || !count)
		return status;
	search.row_of_origin = calloc(count, sizeof(*search.row_of_origin));
	search.seen = calloc(count, sizeof(*search.seen));
	status = search.row_of_origin && search.seen ? learn_rows(&search) : -ENOMEM;
	for (size_t i = 0; !status && i < search.index->copies.count; i++)
		status = add_copy(&search, &search.index->copies.items[i]);
	drop_empty(matches);
	for (size_t i = 0; search.seen && i < count; i++)
		lookup_free(&search.seen[i]);
	free(search.seen);
	free(search.row_of_origin);
	lookup_free(&search.by_name);
	lookup_free(&search.by_address);
	return status;
}

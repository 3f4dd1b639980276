#include "symbols/go_inlined.h"

#include "symbols/go_format.h"
#include "symbols/match_parts.h"
#include "symbols/symbol_walk.h"

#include <string.h>
#include <sys/param.h>

enum {
	VALUES_INLINE_INDEX = 2, /* PCDATA_InlTreeIndex */
	DATA_INLINE_TREE = 3,	 /* FUNCDATA_InlTree */
};

struct version_offsets {
	unsigned call_size, name_at; /* runtime.inlinedCall */
	unsigned module_data_word;   /* gofunc in runtime.moduledata */
};

struct search {
	struct elf_file *file;
	const struct name_pattern *pattern;
	struct region_matches *matches;
	struct go_table table;
	const struct version_offsets *offsets;
	uint64_t data; /* where the offsets of functions' data start */
	struct lookup rows, seen_names;
};

static int report(struct search *search, const char *symbol, uint64_t caller)
{
	const char *unread = elf_file_unread_dwarf(search->file);
	struct region_match *match;
	char location[LOCATION_SIZE];
	const char *name;
	size_t row;

	if (strnlen(symbol, LONGEST_SYMBOL) == LONGEST_SYMBOL ||
	    !name_pattern_matches(search->pattern, symbol, true))
		return 0;
	name = symbol_name(symbol, true, FORM_FULL, search->pattern->scratch);
	if (!lookup_find(&search->rows, name, strlen(name), &row)) {
		if (search->pattern->glob)
			return 0;
		row = search->matches->all.count;
		if (!match_add(search->matches, name) ||
		    lookup_set(&search->rows, name, strlen(name), row))
			return -ENOMEM;
	}
	match = &search->matches->all.items[row];
	match->is_go = true;
	if (unread)
		return match_set_text(
			match->begins.count ? &match->missing : &match->refusal,
			"it was inlined in %s, and inlined calls are not counted, since "
			"DWARF cannot be read: %s",
			match_location(search->file, caller, nullptr, 0, location), unread);
	return match_set_text(
		match->begins.count ? &match->missing : &match->refusal,
		"it was inlined in %s, and without DWARF inlined calls are not counted; "
		"build without -ldflags=-w, or mark it //go:noinline",
		match_location(search->file, caller, nullptr, 0, location));
}

/* The calls that were inlined into a function. Only the indexes in use tell how many there are. */
static const uint8_t *inlined_calls(struct search *search, const struct go_function *function,
				    uint64_t *count)
{
	const struct go_table *table = &search->table;
	uint64_t values_at = function->record_at + go_record_size(table);
	uint64_t data_at = values_at + function->record.value_count * sizeof(uint32_t);
	uint32_t indexes, tree;
	uint8_t data_count;

	if (function->record.value_count <= VALUES_INLINE_INDEX ||
	    !go_copy(table, values_at - 1, &data_count, 1) || data_count <= DATA_INLINE_TREE ||
	    !go_copy(table, values_at + VALUES_INLINE_INDEX * sizeof(indexes), &indexes, 4) ||
	    !go_copy(table, data_at + DATA_INLINE_TREE * sizeof(tree), &tree, 4) ||
	    tree == UINT32_MAX)
		return nullptr;
	*count = 0;
	for (struct go_values values = go_values_at(table, indexes);
	     go_next_value(table, &values, function->room);)
		*count = MAX(*count, (uint32_t)(values.value + 1));
	/* Each inlined call leaves at least one byte of code. */
	if (*count > function->room)
		return nullptr;
	return elf_file_bytes(search->file, search->data + tree,
			      *count * search->offsets->call_size);
}

static int search_function(struct search *search, const struct go_function *function)
{
	uint64_t count = 0;
	const uint8_t *calls = inlined_calls(search, function, &count);
	uint32_t name;
	size_t seen;

	for (uint64_t i = 0; calls && i < count; i++) {
		memcpy(&name, calls + i * search->offsets->call_size + search->offsets->name_at, 4);
		if (!lookup_find(&search->seen_names, &name, sizeof(name), &seen) &&
		    (lookup_set(&search->seen_names, &name, sizeof(name), 0) ||
		     report(search, strings_at(&search->table.names, name), function->address)))
			return -ENOMEM;
	}
	return 0;
}

int go_inlined_report(struct elf_file *file, const struct name_pattern *pattern,
		      struct region_matches *matches)
{
	static const struct version_offsets FROM_1_18 = {20, 12, 38}, FROM_1_20 = {16, 4, 40};
	struct search search = {.file = file, .pattern = pattern, .matches = matches};
	struct go_function function;
	int status = 0;

	if (!go_open(file, &search.table))
		return 0;
	search.offsets = search.table.header.magic == GO_MAGIC_1_18 ? &FROM_1_18 : &FROM_1_20;
	if (!go_module_pointer(file, &search.table, search.offsets->module_data_word, &search.data))
		return 0;
	for (size_t row = 0; !status && row < matches->all.count; row++)
		status = lookup_set(&search.rows, matches->all.items[row].name,
				    strlen(matches->all.items[row].name), row);
	for (uint64_t index = 0; !status && go_next_function(&search.table, &index, &function) &&
				 elf_is_code(file, function.address + function.room - 1);)
		status = search_function(&search, &function);
	lookup_free(&search.rows);
	lookup_free(&search.seen_names);
	return status;
}

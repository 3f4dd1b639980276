#include "symbols/functions.h"

#include "base/cleanup.h"
#include "symbols/eh_frame.h"
#include "symbols/symbol_walk.h"

#include <string.h>

/* Of aliases, the longest comes first, and then the name with the fewest underscores. */
static int compare_bounds(const void *left, const void *right)
{
	const struct function_bounds *a = left, *b = right;

	if (a->range.address != b->range.address)
		return COMPARE(a->range.address, b->range.address);
	if (a->range.size != b->range.size || !a->symbol)
		return COMPARE(b->range.size, a->range.size);
	return COMPARE(strspn(a->symbol, "_"), strspn(b->symbol, "_"))
		       ?: strcmp(a->symbol, b->symbol);
}

static void finish(struct range_index *index)
{
	struct function_bounds *items = index->sorted.items;
	size_t kept = 0;

	ARRAY_SORT(&index->sorted, compare_bounds);
	ARRAY_EACH(bounds, &index->sorted)
		if (!kept || items[kept - 1].range.address != bounds->range.address)
			items[kept++] = *bounds;
	index->sorted.count = kept;
	index->is_built = true;
}

static const struct range_index *index_symbols(struct elf_file *file, struct range_index *index,
					       bool only_ifuncs)
{
	struct symbol symbol;

	if (index->is_built)
		return index;
	for (struct symbol_walk walk = {.file = file}; symbol_walk_next(&walk, &symbol);)
		if ((symbol.is_ifunc || !only_ifuncs) &&
		    ARRAY_ADD(&index->sorted, {symbol.range, symbol.name}))
			break;
	finish(index);
	return index;
}

static const struct range_index *by_frame(struct elf_file *file)
{
	CLEANUP(frame_entries_free) struct frame_entries entries = {};

	if (file->by_frame.is_built)
		return &file->by_frame;
	eh_frame_list(file, &entries);
	ARRAY_EACH(entry, &entries.all)
		if (ARRAY_ADD(&file->by_frame.sorted, {.range = entry->range}))
			break;
	finish(&file->by_frame);
	return &file->by_frame;
}

/* The last entry that starts at or before `address`. */
static const struct function_bounds *preceding(const struct range_index *index, uint64_t address)
{
	size_t low = 0, high = index->sorted.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index->sorted.items[middle].range.address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &index->sorted.items[low - 1] : nullptr;
}

bool elf_file_function_at(struct elf_file *file, uint64_t address, struct function_bounds *bounds)
{
	const struct function_bounds *named = preceding(
					     index_symbols(file, &file->by_symbol, false), address),
				     *framed;

	if (named && range_contains(named->range, address)) {
		*bounds = *named;
		return true;
	}
	framed = preceding(by_frame(file), address);
	if (!framed || !range_contains(framed->range, address))
		return false;
	*bounds = *framed;
	/* Assembly often leaves out a symbol's size. */
	if (named && named->range.address == framed->range.address)
		bounds->symbol = named->symbol;
	return true;
}

/* What the loader would bind a name to comes before old versions and statics of that name. */
static struct indexed_name ranked(const struct symbol *symbol)
{
	return (struct indexed_name){
		.name = symbol->name,
		.address = symbol->is_ifunc ? 0 : symbol->range.address,
		.rank = !symbol->is_global				  ? 1
			: symbol->is_old_version || symbol->is_go_wrapper ? 2
									  : 3,
	};
}

static void index_names(struct elf_file *file)
{
	struct symbol symbol;
	int status = 0;

	for (struct symbol_walk walk = {.file = file}; !status && symbol_walk_next(&walk, &symbol);)
		status = ARRAY_ADD(&file->function_names.all, ranked(&symbol));
	name_index_finish(&file->function_names, status);
}

/* 0 if there is no such function, or it is an IFUNC. */
static uint64_t find_address(struct elf_file *file, const char *name)
{
	struct indexed_name best = {};
	struct symbol symbol;

	if (name_index_is_due(&file->function_names))
		index_names(file);
	if (file->function_names.is_built)
		return (name_index_find(&file->function_names, name) ?: &best)->address;
	for (struct symbol_walk walk = {.file = file}; symbol_walk_next(&walk, &symbol);)
		if (strcmp(symbol.name, name) == 0 && ranked(&symbol).rank > best.rank)
			best = ranked(&symbol);
	return best.address;
}

bool elf_file_function_named(struct elf_file *file, const char *symbol,
			     struct function_bounds *bounds)
{
	size_t length = strlen(symbol), address;

	if (!lookup_find(&file->by_name, symbol, length, &address)) {
		address = find_address(file, symbol);
		lookup_set(&file->by_name, symbol, length, address);
	}
	return address && elf_file_function_at(file, address, bounds) &&
	       bounds->range.address == address;
}

const struct function_bounds *elf_file_ifuncs(struct elf_file *file, size_t *count)
{
	const struct range_index *index = index_symbols(file, &file->ifuncs, true);

	*count = index->sorted.count;
	return index->sorted.items;
}

const char *functions_ifunc_name(struct elf_file *file, uint64_t resolver)
{
	const struct function_bounds *ifunc =
		preceding(index_symbols(file, &file->ifuncs, true), resolver);

	return ifunc && ifunc->range.address == resolver ? ifunc->symbol : nullptr;
}

void functions_free_indexes(struct elf_file *file)
{
	ARRAY_FREE(&file->by_symbol.sorted);
	ARRAY_FREE(&file->by_frame.sorted);
	ARRAY_FREE(&file->ifuncs.sorted);
	file->ifuncs.is_built = file->by_symbol.is_built = file->by_frame.is_built = false;
	name_index_free(&file->function_names);
	name_index_free(&file->export_names);
	lookup_free(&file->by_name);
	lookup_free(&file->imports);
	lookup_free(&file->exports);
	lookup_free(&file->defines);
}

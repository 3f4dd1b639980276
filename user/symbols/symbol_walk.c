#include "symbols/symbol_walk.h"

#include "symbols/dynamic.h"
#include "symbols/go_table.h"
#include "symbols/mini_debuginfo.h"

#include <string.h>

enum {
	TABLE_DYNAMIC,
	TABLE_FULL,
	TABLE_GO
};

/* .symtab: the file's own, or else that of its debug file, or of its .gnu_debugdata. */
static const struct symbol_table *full_symbols(struct elf_file *file, bool with_debug)
{
	struct symbol_table *table = &file->symtab;
	GElf_Shdr symbols, names;

	if (with_debug && file->facts.is_stripped && file->debug.file &&
	    !file->debug.file->facts.is_stripped)
		return full_symbols(file->debug.file, false);
	if (file->facts.is_stripped && !file->is_debug && mini_debuginfo_open(file))
		return full_symbols(file->embedded.file, false);
	if (table->is_read)
		return table;
	table->is_read = true;
	if (!elf_section_of_type(file, SHT_SYMTAB, &symbols) ||
	    !gelf_getshdr(elf_getscn(file->elf, symbols.sh_link), &names))
		return table;
	table->entries = file_cache_read_table(&file->cache, symbols.sh_offset, symbols.sh_size);
	table->count = table->entries ? symbols.sh_size / sizeof(Elf64_Sym) : 0;
	table->names = strings_of(file_cache_read(&file->cache, names.sh_offset, names.sh_size),
				  names.sh_size);
	return table;
}

static bool is_usable_name(const char *name)
{
	return name[0] && strnlen(name, LONGEST_SYMBOL) < LONGEST_SYMBOL;
}

static bool next_of_table(struct symbol_walk *walk, struct symbol *symbol)
{
	struct elf_file *file = walk->file;
	bool is_dynamic = walk->table == TABLE_DYNAMIC;
	const struct symbol_table *table =
		is_dynamic ? dynamic_symbols(file) : full_symbols(file, !walk->own_only);

	while (walk->next < table->count) {
		const Elf64_Sym *entry = &table->entries[walk->next++];
		const char *name = strings_at(&table->names, entry->st_name);
		int type = ELF64_ST_TYPE(entry->st_info);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry->st_shndx == SHN_UNDEF ||
		    !elf_is_code(file, entry->st_value) || !is_usable_name(name))
			continue;
		/* Versioned symbols are in the dynamic table, and Go's functions in its own. */
		if (!is_dynamic && (strchr(name, '@') || go_table_covers(file, entry->st_value)))
			continue;
		*symbol = (struct symbol){
			.name = name,
			.range = {entry->st_value, entry->st_size},
			.is_ifunc = type == STT_GNU_IFUNC,
			.is_global = ELF64_ST_BIND(entry->st_info) != STB_LOCAL,
		};
		if (is_dynamic)
			dynamic_version(file, walk->next - 1, symbol);
		return true;
	}
	return false;
}

bool symbol_walk_next(struct symbol_walk *walk, struct symbol *symbol)
{
	for (; walk->table < TABLE_GO; walk->table++, walk->next = 0)
		if (next_of_table(walk, symbol))
			return true;
	go_table_read(walk->file);
	while (walk->next < walk->file->go.functions.count) {
		*symbol = walk->file->go.functions.items[walk->next++];
		if (is_usable_name(symbol->name))
			return true;
	}
	return false;
}

static const Elf64_Sym *find_symbol(const struct symbol_table *table, const char *wanted,
				    bool is_defined)
{
	for (size_t i = 1; i < table->count; i++) {
		const Elf64_Sym *entry = &table->entries[i];
		const char *name;

		if ((entry->st_shndx != SHN_UNDEF) != is_defined)
			continue;
		name = strings_at(&table->names, entry->st_name);
		if (name[0] == wanted[0] && strcmp(name, wanted) == 0 &&
		    ELF64_ST_TYPE(entry->st_info) != STT_FILE)
			return entry;
	}
	return nullptr;
}

static bool has_dynamic(struct elf_file *file, struct lookup *answers, const char *symbol,
			bool is_defined)
{
	size_t length = strlen(symbol), found;

	if (!lookup_find(answers, symbol, length, &found)) {
		found = find_symbol(dynamic_symbols(file), symbol, is_defined) != nullptr;
		lookup_set(answers, symbol, length, found);
	}
	return found;
}

bool elf_file_imports(struct elf_file *file, const char *symbol)
{
	return has_dynamic(file, &file->imports, symbol, false);
}

static void index_exports(const struct symbol_table *table, struct name_index *index)
{
	int status = 0;

	for (size_t i = 1; !status && i < table->count; i++) {
		const char *name = strings_at(&table->names, table->entries[i].st_name);

		if (table->entries[i].st_shndx != SHN_UNDEF && is_usable_name(name))
			status = ARRAY_ADD(&index->all, {.name = name});
	}
	name_index_finish(index, status);
}

bool elf_file_exports(struct elf_file *file, const char *symbol)
{
	if (name_index_is_due(&file->export_names))
		index_exports(dynamic_symbols(file), &file->export_names);
	if (file->export_names.is_built)
		return name_index_find(&file->export_names, symbol);
	return has_dynamic(file, &file->exports, symbol, true);
}

bool elf_file_defines(struct elf_file *file, const char *symbol)
{
	size_t length = strlen(symbol), found;

	if (!lookup_find(&file->defines, symbol, length, &found)) {
		found = elf_file_exports(file, symbol) ||
			find_symbol(full_symbols(file, false), symbol, true);
		lookup_set(&file->defines, symbol, length, found);
	}
	return found;
}

bool elf_file_symbol_address(struct elf_file *file, const char *symbol, uint64_t *address)
{
	const Elf64_Sym *entry = find_symbol(dynamic_symbols(file), symbol, true)
					 ?: find_symbol(full_symbols(file, false), symbol, true);

	*address = entry ? entry->st_value : 0;
	return entry;
}

#include "symbols/dynamic.h"

#include <string.h>
#include <sys/param.h>

enum {
	VERSION_HIDDEN = 0x8000,
	MOST_ENTRIES = 1 << 16,
};

uint64_t dynamic_value(const struct elf_file *file, int64_t tag)
{
	for (size_t i = 0; i < file->dynamic.count; i++)
		if (file->dynamic.entries[i].d_tag == tag)
			return file->dynamic.entries[i].d_un.d_val;
	return 0;
}

int dynamic_read(struct elf_file *file, const GElf_Phdr *segment)
{
	size_t most = MIN(segment->p_filesz / sizeof(Elf64_Dyn), MOST_ENTRIES);
	const Elf64_Dyn *entries = elf_table_at(file, segment->p_vaddr, most * sizeof(*entries));
	uint64_t size;

	if (!entries)
		return 0;
	file->dynamic.entries = entries;
	while (file->dynamic.count < most && entries[file->dynamic.count].d_tag != DT_NULL)
		file->dynamic.count++;
	size = dynamic_value(file, DT_STRSZ);
	file->dynamic.strings =
		strings_of(elf_file_bytes(file, dynamic_value(file, DT_STRTAB), size), size);
	for (size_t i = 0; i < file->dynamic.count; i++) {
		const char *name = strings_at(&file->dynamic.strings, entries[i].d_un.d_val);

		if (entries[i].d_tag == DT_SONAME)
			file->facts.soname = name;
		if ((entries[i].d_tag == DT_RUNPATH || entries[i].d_tag == DT_RPATH) &&
		    !file->facts.run_path)
			file->facts.run_path = name;
		if (entries[i].d_tag == DT_NEEDED && ARRAY_ADD(&file->dynamic.needed, name))
			return -ENOMEM;
	}
	file->facts.needed = file->dynamic.needed.items;
	file->facts.needed_count = file->dynamic.needed.count;
	return 0;
}

void dynamic_free(struct elf_file *file)
{
	ARRAY_FREE(&file->dynamic.needed);
	ARRAY_FREE(&file->dynamic.slots);
	ARRAY_FREE(&file->dynamic.relocations);
	lookup_free(&file->dynamic.version_names);
}

static bool copy_from(struct elf_file *file, uint64_t address, void *copy, size_t size)
{
	const uint8_t *bytes = address ? elf_file_bytes(file, address, size) : nullptr;

	if (bytes)
		memcpy(copy, bytes, size);
	return bytes;
}

static struct relocations relocations_at(struct elf_file *file, uint64_t address, uint64_t size)
{
	const Elf64_Rela *entries = elf_table_at(file, address, size);

	return (struct relocations){entries, entries ? size / sizeof(*entries) : 0};
}

void dynamic_relocations(struct elf_file *file, bool with_relative,
			 struct relocations tables[RELOCATION_TABLES])
{
	uint64_t skipped =
		with_relative ? 0 : dynamic_value(file, DT_RELACOUNT) * sizeof(Elf64_Rela);
	struct code_range plt = {dynamic_value(file, DT_JMPREL), dynamic_value(file, DT_PLTRELSZ)};

	/* A static program has no dynamic segment, and resolves its IFUNCs itself. */
	if (!plt.size && !elf_file_section(file, ".rela.plt", &plt))
		elf_file_section(file, ".rela.dyn", &plt);
	tables[0] = relocations_at(file, plt.address, plt.size);
	tables[1] = relocations_at(file, dynamic_value(file, DT_RELA) + skipped,
				   dynamic_value(file, DT_RELASZ) - skipped);
}

/* The last chain of the GNU hash table ends at the last defined symbol. */
static uint64_t count_hashed(struct elf_file *file)
{
	struct {
		uint32_t buckets, first_symbol, filter_words, shift;
	} header;
	uint64_t at = dynamic_value(file, DT_GNU_HASH), last = 0;
	uint32_t word;

	if (!copy_from(file, at, &header, sizeof(header)))
		return 0;
	at += sizeof(header) + header.filter_words * sizeof(uint64_t);
	for (uint32_t i = 0; i < header.buckets && copy_from(file, at, &word, 4); i++, at += 4)
		last = MAX(last, word);
	if (last < header.first_symbol)
		return 0;
	while (copy_from(file, at + (last - header.first_symbol) * 4, &word, 4) && word &&
	       !(word & 1))
		last++;
	return last + 1;
}

/* Only the section header states the count; without it, take every symbol that is in use. */
static uint64_t count_symbols(struct elf_file *file)
{
	struct relocations tables[RELOCATION_TABLES];
	uint32_t buckets_and_chains[2];
	GElf_Shdr header;
	uint64_t count;

	if (elf_section_of_type(file, SHT_DYNSYM, &header))
		return header.sh_size / sizeof(Elf64_Sym);
	if (copy_from(file, dynamic_value(file, DT_HASH), buckets_and_chains, 8))
		return buckets_and_chains[1];
	count = count_hashed(file);
	dynamic_relocations(file, false, tables);
	for (size_t table = 0; table < RELOCATION_TABLES; table++)
		for (size_t i = 0; i < tables[table].count; i++)
			count = MAX(count, ELF64_R_SYM(tables[table].entries[i].r_info) + 1);
	return count;
}

const struct symbol_table *dynamic_symbols(struct elf_file *file)
{
	struct symbol_table *table = &file->dynsym;

	if (!table->is_read) {
		uint64_t count = count_symbols(file);

		table->is_read = true;
		table->entries = elf_table_at(file, dynamic_value(file, DT_SYMTAB),
					      count * sizeof(Elf64_Sym));
		table->count = table->entries ? count : 0;
		table->names = file->dynamic.strings;
	}
	return table;
}

static void read_versions(struct elf_file *file)
{
	uint64_t at = dynamic_value(file, DT_VERSYM), size = dynamic_symbols(file)->count * 2;
	const void *versions = at ? elf_file_bytes(file, at, size) : nullptr;
	Elf64_Verdef version;
	Elf64_Verdaux name;

	file->dynamic.has_versions = true;
	if ((uintptr_t)versions % sizeof(Elf64_Half) == 0)
		file->dynamic.version_of_symbol = versions;
	at = dynamic_value(file, DT_VERDEF);
	for (int i = 0; i < VERSION_HIDDEN && copy_from(file, at, &version, sizeof(version)); i++) {
		if (copy_from(file, at + version.vd_aux, &name, sizeof(name)))
			lookup_set(&file->dynamic.version_names, &version.vd_ndx,
				   sizeof(version.vd_ndx), name.vda_name);
		at = version.vd_next ? at + version.vd_next : 0;
	}
}

void dynamic_version(struct elf_file *file, size_t index, struct symbol *symbol)
{
	Elf64_Half version;
	size_t name;

	if (!file->dynamic.has_versions)
		read_versions(file);
	if (!file->dynamic.version_of_symbol)
		return;
	version = file->dynamic.version_of_symbol[index] & ~VERSION_HIDDEN;
	if (version <= VER_NDX_GLOBAL ||
	    !lookup_find(&file->dynamic.version_names, &version, sizeof(version), &name))
		return;
	symbol->version = strings_at(&file->dynamic.strings, name);
	symbol->is_old_version = file->dynamic.version_of_symbol[index] & VERSION_HIDDEN;
}

/* What the files of user/symbols/ share about an open ELF file. Each part is read on first use. */
#pragma once

#include "base/array.h"
#include "base/lookup.h"
#include "symbols/elf_file.h"
#include "symbols/file_cache.h"
#include "symbols/name_index.h"

#include <elfutils/libdw.h>
#include <gelf.h>

enum {
	LONGEST_BUILD_ID = 64
};

struct symbol_table {
	bool is_read;
	const Elf64_Sym *entries;
	size_t count;
	struct strings names;
};

/* A function's symbol, from whichever table. */
struct symbol {
	const char *name;
	struct code_range range;
	const char *version; /* optional */
	bool is_old_version; /* new programs link to another version of this name */
	bool is_ifunc;
	bool is_global;
	bool is_go;
	bool is_go_wrapper; /* written by the compiler, such as an adapter between ABIs */
};

struct range_index {
	bool is_built;
	ARRAY(struct function_bounds) sorted;
};

/* See dwarf_copy.h. */
struct dwarf_copy {
	uint8_t *bytes;
	uint64_t size;
	Elf *elf;
	Dwarf *handle;
};

struct dwarf_roots {
	ARRAY(Dwarf_Die) all;
};

struct elf_file {
	struct file_cache cache;
	int root_fd;
	bool is_debug; /* a separate debug file, whose segments are ignored */
	Elf *elf;
	struct elf_facts facts;
	char *path;
	char build_id[2 * LONGEST_BUILD_ID + 1];
	struct strings section_names;
	ARRAY(GElf_Phdr) segments; /* the loaded ones */

	struct {
		const Elf64_Dyn *entries;
		size_t count;
		struct strings strings;
		ARRAY(const char *) needed;
		bool has_slots;
		ARRAY(struct elf_slot) slots; /* by address */
		bool has_relocations;
		ARRAY(const Elf64_Rela *) relocations; /* by address */
		bool has_versions;
		const Elf64_Half *version_of_symbol;
		struct lookup version_names; /* index -> offset in `strings` */
	} dynamic;

	struct symbol_table dynsym, symtab;
	struct {
		bool is_read;
		ARRAY(struct symbol) functions; /* by address */
	} go;

	struct range_index by_symbol, by_frame, ifuncs;
	struct lookup by_name, imports, exports, defines; /* caches of look-ups by name */
	struct name_index function_names, export_names;

	struct {
		bool is_sought;
		struct elf_file *file; /* the separate debug file */
		char *unread;	       /* the first reason why some DWARF cannot be read */
	} debug;
	struct {
		bool is_sought;
		struct elf_file *file; /* what .gnu_debugdata holds */
		char *unread;
	} embedded;
	struct {
		bool is_opened;
		struct dwarf_copy own, shared; /* the second is what dwz moved to another file */
		struct dwarf_roots roots;
		struct inline_index *inlines;
	} dwarf;
	char *unread_frames; /* why .debug_frame cannot be read */
	char *obstacle;	     /* the last answer of region_match_obstacle */
};

const char *elf_section_name(struct elf_file *file, Elf_Scn *section, GElf_Shdr *header);
Elf_Scn *elf_section_named(struct elf_file *file, const char *name, GElf_Shdr *header);
Elf_Scn *elf_section_of_type(struct elf_file *file, uint32_t type, GElf_Shdr *header);

/* The loaded segment whose bytes in the file hold `address`, or NULL. */
const GElf_Phdr *elf_segment_at(const struct elf_file *file, uint64_t address);
bool elf_is_code(const struct elf_file *file, uint64_t address);

/* As elf_file_bytes, for ELF structures. */
const void *elf_table_at(struct elf_file *file, uint64_t address, uint64_t size);

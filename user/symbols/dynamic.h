/* The dynamic segment: what the loader sees, whether or not the file has section headers. */
#pragma once

#include "symbols/elf_private.h"

/* Fills in the soname, the run path and the needed libraries. Fails only without memory. */
int dynamic_read(struct elf_file *file, const GElf_Phdr *segment);
void dynamic_free(struct elf_file *file);

/* The value of a DT_ tag, or 0. */
uint64_t dynamic_value(const struct elf_file *file, int64_t tag);

const struct symbol_table *dynamic_symbols(struct elf_file *file);

/* Fills in the version of the defined dynamic symbol at `index`, if it has one. */
void dynamic_version(struct elf_file *file, size_t index, struct symbol *symbol);

struct relocations {
	const Elf64_Rela *entries;
	size_t count;
};

enum {
	RELOCATION_TABLES = 2
};

/* Relative relocations name no symbol, and are nearly all of a large table, so they can be left
 * out. */
void dynamic_relocations(struct elf_file *file, bool with_relative,
			 struct relocations tables[RELOCATION_TABLES]);

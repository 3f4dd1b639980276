/* The dynamic segment: what the loader sees, whether or not the file has section headers. */
#pragma once

#include "symbols/elf_private.h"

/* Fills in the soname and the needed libraries. Fails only without memory. */
int dynamic_read(struct elf_file *file, const GElf_Phdr *segment);
void dynamic_free(struct elf_file *file);

/* The value of a DT_ tag, or 0. */
uint64_t dynamic_value(const struct elf_file *file, int64_t tag);

const struct symbol_table *dynamic_symbols(struct elf_file *file);

/* Fills in the version of the defined dynamic symbol at `index`, if it has one. */
void dynamic_version(struct elf_file *file, size_t index, struct symbol *symbol);

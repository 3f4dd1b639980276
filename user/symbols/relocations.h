/* What the loader writes into a file's pointers. */
#pragma once

#include "symbols/elf_private.h"

struct relocations {
	const Elf64_Rela *entries;
	size_t count;
};

enum {
	RELOCATION_TABLES = 2
};

/* Relative ones name no symbol, and are nearly all of a large table, so they can be left out. */
void relocations_find(struct elf_file *file, bool with_relative,
		      struct relocations tables[RELOCATION_TABLES]);

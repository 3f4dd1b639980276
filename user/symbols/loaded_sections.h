/* The loaded sections of a file in which an address of its code may stand. */
#pragma once

#include "symbols/elf_file.h"

enum section_kind {
	SECTION_CODE,
	SECTION_DATA,	 /* with the relocations */
	SECTION_EXPORTS, /* .dynsym */
};

struct loaded_section {
	enum section_kind kind;
	struct code_range range;
	const uint8_t *bytes;
};

/* Gives the next one, or false. `*cursor` starts at 0. */
bool elf_file_next_section(struct elf_file *file, size_t *cursor, struct loaded_section *section);

/* Whether it is loaded at the addresses that it was linked for, so its code may hold them. */
bool elf_file_is_position_dependent(struct elf_file *file);

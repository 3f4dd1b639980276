/* The units of a file's DWARF, wherever they are kept: in it, in its debug file, or split off. */
#pragma once

#include "symbols/elf_private.h"

/* The root of each unit that can hold code. What cannot be read is left out, and noted. */
const struct dwarf_roots *dwarf_units(struct elf_file *file);

void dwarf_units_free(struct elf_file *file);

/* The code of a range of source lines, from DWARF. */
#pragma once

#include "symbols/region_match.h"

/* Appends one match if the file was compiled from spec->scope, with an instance for each copy. */
int source_lines_find(struct elf_file *file, const struct region_spec *spec,
		      struct region_matches *matches);

/* Offers the base name of each unit's source file. */
void source_lines_suggest(struct elf_file *file, struct near_names *near);

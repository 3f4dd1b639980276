/* The code of a range of source lines, from DWARF. See region_kinds.h. */
#pragma once

#include "symbols/match_parts.h"

/* Appends one match if the file was compiled from the source, with each instance of the lines. */
int source_lines_find(const struct region_search *request, struct region_matches *matches);

/* Offers the base name of each unit's source file. */
int source_lines_suggest(struct elf_file *file, const struct region_spec *spec,
			 struct near_names *near);

/* The inlined copies of functions, from DWARF. */
#pragma once

#include "symbols/name_pattern.h"
#include "symbols/region_match.h"

/*
 * Gives each of `matches`, all of them functions of `file`, its inlined copies. A pattern that is
 * no glob also gets a new match for a function that exists only inlined.
 */
int inlined_add(struct elf_file *file, const struct name_pattern *pattern,
		struct region_matches *matches);

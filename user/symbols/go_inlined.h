/* Where Go inlined a function, from the tables that it keeps for tracebacks. */
#pragma once

#include "symbols/name_pattern.h"
#include "symbols/region_match.h"

/*
 * For a file without DWARF: notes on each of `matches` that was inlined that calls are missing.
 * A pattern that is no glob gets a refusal for a function that exists only inlined.
 */
int go_inlined_report(struct elf_file *file, const struct name_pattern *pattern,
		      struct region_matches *matches);

/* Functions by name or address, and pairs of functions. See region_kinds.h. */
#pragma once

#include "symbols/match_parts.h"

int match_functions(const struct region_search *search, struct region_matches *matches);
int match_pair(const struct region_search *search, struct region_matches *matches);
int match_address(const struct region_search *search, struct region_matches *matches);
int match_functions_list(struct elf_file *file, const char *pattern, struct region_names *names);
int match_functions_suggest(struct elf_file *file, const struct region_spec *spec,
			    struct near_names *near);

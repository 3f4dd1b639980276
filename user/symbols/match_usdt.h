/* Pairs of USDT probes. See region_kinds.h. */
#pragma once

#include "symbols/match_parts.h"

int match_usdt(const struct region_search *search, struct region_matches *matches);
int match_usdt_list(struct elf_file *file, const char *pattern, struct region_names *names);
int match_usdt_suggest(struct elf_file *file, const struct region_spec *spec,
		       struct near_names *near);

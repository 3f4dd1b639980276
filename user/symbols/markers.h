/* The markers of regionstat.h, from a file's USDT notes. */
#pragma once

#include "symbols/match_parts.h"

bool markers_exist(struct elf_file *file);

/* See region_kinds.h. */
int markers_find(const struct region_search *search, struct region_matches *matches);
int markers_list(struct elf_file *file, const char *pattern, struct region_names *names);
int markers_suggest(struct elf_file *file, const struct region_spec *spec, struct near_names *near);

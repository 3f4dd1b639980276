/* The names that a file offers to -r. */
#pragma once

#include "base/array.h"
#include "symbols/elf_file.h"

struct region_names {
	ARRAY(char *) all;
};

/* Appends the names that match, with their prefixes: kind by kind, and sorted within each. */
int region_names_list(struct elf_file *file, const char *pattern, struct region_names *names);

/* Sorts those from `first` on, and drops their repeats. */
void region_names_sort(struct region_names *names, size_t first);
void region_names_free(struct region_names *names);

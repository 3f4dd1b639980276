/* For regions.c: what -r matches in one file, to regions and their boundaries. */
#pragma once

#include "simulate/regions.h"
#include "symbols/elf_file.h"

struct spec_state {
	bool has_begin, has_end;
	bool is_thorough; /* libraries' debug files are read for it */
	size_t pair;
};

/* Finds a region, or adds it. `file` is NULL for a pair, which may span files. */
int boundaries_add_region(struct simulated_regions *regions, const char *name, const char *file,
			  size_t *index);
int boundaries_search(struct simulated_regions *regions, struct elf_file *file);

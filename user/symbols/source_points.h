/* Addresses -> the functions and source lines there, with those that were inlined. */
#pragma once

#include "base/array.h"
#include "symbols/elf_file.h"

/* The strings last as long as the file is open. */
struct source_level {
	const char *symbol; /* mangled; NULL if the function has no name */
	const char *source; /* optional */
	unsigned line;
};

struct source_point {
	uint64_t address;
	uint64_t function; /* where it starts; `address` if that is not known */
	ARRAY(struct source_level)
	levels; /* the function, then each that was inlined into the last */
};

/*
 * Gives each point at least one level. They must be sorted by address, and otherwise zeroed. Each
 * unit of DWARF is read at most once. Returns 0 or -ENOMEM; the caller frees the levels.
 */
int source_points_describe(struct elf_file *file, struct source_point *points, size_t count);

/* Where each function of a file was inlined. DWARF is walked once, for all regions. */
#pragma once

#include "base/lookup.h"
#include "symbols/die_parents.h"
#include "symbols/dwarf_code.h"

/* A function of the source, however many units declare it. */
struct origin {
	const char *name;
	const char *symbol; /* NULL for C and Go, and for gcc's static C++ functions */
	Dwarf_Die die;
};

struct instance {
	size_t origin;
	uint64_t function; /* the entry of the function that holds the code */
	Dwarf_Die die;
	size_t outer; /* for an inlined copy: the origin that it was inlined into */
};

struct inline_index {
	ARRAY(struct origin) origins;
	ARRAY(struct instance) bodies, copies;
	struct lookup by_function; /* -> index in bodies */
	struct die_parents parents;
};

/* The file keeps the index. *index is NULL if the file has no DWARF. */
int inline_index_get(struct elf_file *file, struct inline_index **index);
void inline_index_free(struct inline_index *index);

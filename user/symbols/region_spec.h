/* The text of one -r, parsed. */
#pragma once

#include "symbols/region_kinds.h"

#include <stdint.h>

struct region_spec {
	enum region_kind kind;
	char *text; /* as typed */
	char *what; /* as typed, without FILE */
	char *file; /* a path or a library's name; NULL to search everywhere */
	char *scope, *begin, *end;
	uint64_t address;
	uint32_t first_line, last_line;
	bool is_chosen; /* by -r auto, so it is no error if it matches nothing */
};

int region_spec_parse(const char *text, struct region_spec *spec, struct error *error);
void region_spec_free(struct region_spec *spec);

/* Whether it is a function's name with a wildcard. Also true without memory. */
bool region_spec_is_symbol_glob(const struct region_spec *spec);

/* Whether a FILE that is no path names the file at `path`: libz and libz.so.1 name libz.so.1.2. */
bool region_spec_names_file(const struct region_spec *spec, const char *path, const char *soname);

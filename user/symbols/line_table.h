/* The addresses that one unit's line table gives to a range of lines. */
#pragma once

#include "symbols/range_set.h"
#include "symbols/region_spec.h"

#include <elfutils/libdw.h>
#include <limits.h>

struct line_code {
	struct range_set all;
	struct range_set first; /* of the first line that has any */
	bool names_source;	/* the unit was compiled from the source, or included it */
	const char *path;	/* a file that has code in the range */
};

int line_table_read(Dwarf_Die *root, const struct region_spec *spec, struct line_code *code);
void line_code_free(struct line_code *code);

/* Whether a path in the unit ends in the whole components of spec->scope. `path` may be NULL. */
bool line_table_is_source(Dwarf_Die *root, const struct region_spec *spec, const char *path);

/* Writes the path from the unit's directory, without `.` and `..`. Returns `buffer`. */
const char *line_table_full_path(Dwarf_Die *root, const char *path, char buffer[PATH_MAX]);

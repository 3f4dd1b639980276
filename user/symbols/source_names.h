/* A function's name in the source, from DWARF, where its symbol does not tell it. */
#pragma once

#include "symbols/inline_index.h"
#include "symbols/name_pattern.h"

/*
 * Whether the pattern matches an origin's name, after those of the namespaces, classes and modules
 * that declare it. A module may be left out. If it matches, `name` has that full name.
 */
bool source_name_matches(const struct name_pattern *pattern, struct inline_index *index,
			 const struct origin *origin, struct name *name);

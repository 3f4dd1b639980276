/* The functions in a process's perf map, for `list regions`. */
#pragma once

#include "base/error.h"
#include "symbols/region_names.h"

struct mappings;

/* Appends those that `pattern` matches, as -r takes them. Without a map, says how to get one. */
int jit_list(const struct mappings *mappings, const char *pattern, struct region_names *names,
	     struct error *error);

/* The functions in a process's perf map, outside a measurement. */
#pragma once

#include "base/error.h"
#include "symbols/region_names.h"

#include <sys/types.h>

struct mappings;

/* Appends those that `pattern` matches, as -r takes them. Without a map, says how to get one. */
int jit_list(const struct mappings *mappings, const char *pattern, struct region_names *names,
	     struct error *error);

/* What must be done before its functions have names, as a note. malloc'd; NULL if nothing. */
char *jit_preparations(pid_t pid);

/* Strings that may be NULL. */
#pragma once

#include "base/array.h"

#include <string.h>

/* As strcmp, with NULL before every string. */
static inline int optional_compare(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(a != nullptr, b != nullptr);
}

/* Replaces a malloc'd string with a copy of another. Returns 0 or -ENOMEM. */
static inline int optional_copy(char **into, const char *from)
{
	if (!optional_compare(*into, from))
		return 0;
	free(*into);
	*into = from ? strdup(from) : nullptr;
	return from && !*into ? -ENOMEM : 0;
}

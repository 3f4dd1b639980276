#include "stacks/runtime.h"

#include <fnmatch.h>
#include <string.h>

enum {
	QUALIFIED_ROOM = 2048
};

/* A name may itself hold a glob's marks, as `[Symbol.iterator]` does. */
static bool text_matches(const char *pattern, const char *text)
{
	return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

bool runtime_name_matches(const struct runtime *runtime, const char *pattern,
			  const struct runtime_frame *function)
{
	char qualified[QUALIFIED_ROOM];

	if (text_matches(pattern, function->name))
		return true;
	snprintf(qualified, sizeof(qualified), "%s%s%s", function->module ?: "",
		 function->module ? "." : "", function->name);
	if (text_matches(pattern, qualified))
		return true;
	if (!runtime->matches_short_names || strchr(function->name, ' '))
		return false;
	return strchr(function->name, '.') &&
	       text_matches(pattern, strrchr(function->name, '.') + 1);
}

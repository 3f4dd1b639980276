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

/* Without a dot it names no module: `s*` is not meant to match all of `srv`. */
static bool matches_from_a_part(const char *pattern, const char *qualified, size_t module_length)
{
	for (size_t at = 0; strchr(pattern, '.') && at < module_length && qualified[at]; at++)
		if ((!at || qualified[at - 1] == '.') && text_matches(pattern, qualified + at))
			return true;
	return false;
}

bool runtime_name_matches(const struct runtime *runtime, const char *pattern,
			  const struct runtime_frame *function)
{
	char qualified[QUALIFIED_ROOM];

	if (text_matches(pattern, function->name))
		return true;
	snprintf(qualified, sizeof(qualified), "%s%s%s", function->module ?: "",
		 function->module ? "." : "", function->name);
	if (runtime->matches_module_ends)
		return matches_from_a_part(pattern, qualified, strlen(function->module ?: ""));
	if (text_matches(pattern, qualified))
		return true;
	for (const char *name = function->name; (name = runtime_shorter_name(runtime, name));)
		if (text_matches(pattern, name))
			return true;
	return false;
}

/* A name with a space is a description, such as "(anonymous app.js:3)". */
const char *runtime_shorter_name(const struct runtime *runtime, const char *name)
{
	const char *mark = strchr(name, '.') ? strpbrk(name, ".$") : nullptr;

	return runtime->matches_short_names && mark && mark[1] && !strchr(name, ' ') ? mark + 1
										     : nullptr;
}

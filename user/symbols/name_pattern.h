/* A function's name or a glob, as the user wrote it, to be matched against symbols. */
#pragma once

#include "symbols/symbol_name.h"

struct name_pattern {
	char *text;	     /* without the version and the spaces that mean nothing */
	char *glob;	     /* for fnmatch; NULL if the text is a plain name */
	char *needle;	     /* a substring of every symbol that matches; may be empty */
	const char *version; /* optional: V of name@V, borrowed from the caller's text */
	struct name *scratch;
};

int name_pattern_compile(const char *text, struct name_pattern *pattern);
void name_pattern_free(struct name_pattern *pattern);

/* Whether any form of the symbol matches. A clone matches as its function does. */
bool name_pattern_matches(const struct name_pattern *pattern, const char *symbol, bool is_go);

/* The same for a name that is already demangled, and has no signature. */
bool name_pattern_matches_text(const struct name_pattern *pattern, const char *text);

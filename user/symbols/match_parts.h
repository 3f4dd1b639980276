/* For the functions in region_kinds.h: building matches and lists. Each returns 0 or -ENOMEM. */
#pragma once

#include "base/lookup.h"
#include "symbols/range_set.h"
#include "symbols/region_match.h"
#include "symbols/region_names.h"

struct region_search {
	struct elf_file *file;
	const struct region_spec *spec;
	const struct ifunc_resolver *ifuncs; /* optional */
	bool is_thorough; /* read debug information even if the file's own symbols don't match */
};

/* Appends a copy of `text`. */
int match_add_name(struct region_names *names, const char *text);

/* Appends an empty match; NULL without memory. Earlier matches may move. */
struct region_match *match_add(struct region_matches *matches, const char *name);
void match_free(struct region_match *match);

/* Formats a match's refusal or note into *text, unless that is already set. */
int match_set_text(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/*
 * Adds an instance, and empties `ranges`. Every unit that compiled an inline function describes the
 * one copy that the linker kept, so ranges that are already in `seen` are skipped.
 */
int match_add_instance(struct region_match *match, struct lookup *seen, uint64_t function,
		       struct range_set *ranges, const char *where);

enum {
	LOCATION_SIZE = 384
};

/* Writes "main (app.c:31)" for a line in the function that starts at `function`. */
const char *match_location(struct elf_file *file, uint64_t function, const char *path,
			   uint64_t line, char buffer[LOCATION_SIZE]);

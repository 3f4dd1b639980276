/* Building a region_match. Functions return 0 or -ENOMEM. */
#pragma once

#include "base/lookup.h"
#include "symbols/range_set.h"
#include "symbols/region_match.h"

/* Appends an empty match; NULL without memory. Earlier matches may move. */
struct region_match *match_add(struct region_matches *matches, const char *name,
			       enum region_shape shape);
void match_free(struct region_match *match);

/* Words a refusal or a note, unless it has one already. */
int match_set_text(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/*
 * Adds an instance, and empties `ranges`. Units that each compiled one inline function all describe
 * the copy that the linker kept, so an instance that is in `seen` is left out.
 */
int match_add_instance(struct region_match *match, struct lookup *seen, uint64_t function,
		       struct range_set *ranges, const char *where);

enum {
	LOCATION_SIZE = 384
};

/* Writes "main (app.c:31)" for a line in the function that starts at `function`. */
const char *match_location(struct elf_file *file, uint64_t function, const char *path,
			   uint64_t line, char buffer[LOCATION_SIZE]);

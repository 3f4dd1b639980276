/* The code that runs inside a region: a frame at one of these addresses shows that it is open. */
#pragma once

#include "probes/plan.h"

struct extent_range {
	struct code_range range;
	/* Of the whole copy or span that it is a part of. One inside another is no larger. */
	uint64_t whole_size;
	bool is_body; /* of a function; else of an inlined copy, some lines or a span */
	/* Of a body: it may be called through a pointer, and end in a jump through another. */
	bool has_pointer_jump;
};

struct extent {
	ARRAY(struct extent_range) ranges; /* none if frames cannot show the region */
	bool has_tail_jumps;		   /* so it may be open with no frame */
};

/* Fails only without memory. */
int extent_find(struct code_file *file, const struct region_match *match, struct extent *extent);
void extent_free(struct extent *extent);

/* A stack -> the regions that were running. It reads files only. */
#pragma once

#include "binaries/binaries.h"

struct stack_frame {
	struct file *file;	     /* NULL for code in no known file */
	uint64_t address;	     /* ELF; of a caller, the last byte of its call instruction */
	const struct region *region; /* optional: of a runtime's frame */
};

struct stack_region {
	uint32_t region; /* an index */
	/*
	 * 1, unless the region has left the stack by a tail jump and others jump there too. Then it
	 * is the region's part of their calls. Such rivals are next to each other.
	 * It is 0 for one that may have led anywhere, by a jump through a pointer.
	 */
	double share;
	bool is_certain;   /* else a rival, or a function that is no region, may have run instead */
	bool is_rival;	   /* of the one before it, so neither is inside the other */
	bool needs_probes; /* it is certain only because the probes rule its rivals out */
};

/* What the probes know of a region's calls, but for those that they time exactly. */
struct region_calls {
	double count;  /* roughly */
	bool are_none; /* so it runs only where it has an open call */
	bool is_open;  /* it has one on this stack */
};

struct stack_regions {
	ARRAY(struct stack_region) all; /* from the innermost; each region once */
};

/* Makes a region's code in this file known, and sets its `is_on_stacks`. */
int stack_regions_add(struct binaries *binaries, struct file *file,
		      const struct region_match *match, uint32_t region);

/* Call it after adding regions, before any stack is searched. */
void stack_regions_sort(struct file *file);

/*
 * Replaces `found` with the regions on a stack, whose frames begin with the innermost. `calls` is
 * by index.
 */
int stack_regions_find(struct binaries *binaries, const struct stack_frame *frames, size_t count,
		       const struct region_calls *calls, struct stack_regions *found);

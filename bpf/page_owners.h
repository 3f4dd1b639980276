/* Which stack brought each page into a process's memory. BPF notes it, and user space reads it. */
#pragma once

#include <linux/types.h>

enum {
	OWNER_BLOCK_PAGES = 37, /* an entry of the map then fits a 512-byte allocation */
	OWNER_BLOCK_LIMIT = 3 << 16,
	OWNER_SLICE_BITS = 12,
	OWNER_FRAME_BITS = 11,
	/*
	 * The pages of the last of so many parts of a slice stand only for themselves. Churn often
	 * gets the same frame again, so hooks must have had the time to see it replaced.
	 */
	SLICE_PARTS = 4,
};

/*
 * A page is known by what backs its mapping and by its index there, which mremap leaves as they
 * are. `backing` is the address of the open file, or of the kernel's anon_vma.
 */
struct owner_block_key {
	__u64 backing;
	__u64 block : 42, pid : 22;
};

struct page_owner {
	__u32 tally;	   /* its number; 0 if no stack was taken */
	__u32 weight : 27; /* of that stack in its slice, or 1; 0 if the page has no owner */
	__u32 order : 5;   /* the fault brought in 1 << order pages */
	__u32 slice : OWNER_SLICE_BITS, slice_weight : 8;
	/* Where in physical memory they begin. It shows a page that was replaced during a pause. */
	__u32 frame : OWNER_FRAME_BITS, has_frame : 1;
};

struct owner_block {
	struct page_owner pages[OWNER_BLOCK_PAGES];
};

/* Which stack brought each page into a process's memory. BPF notes it, and user space reads it. */
#pragma once

#include <linux/types.h>

enum {
	OWNER_BLOCK_PAGES = 56, /* an entry of the map then fits a 512-byte allocation */
	OWNER_BLOCK_LIMIT = 1 << 17,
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
	__u32 weight : 27; /* the tally's, or 1; 0 if the page has no owner */
	__u32 order : 5;   /* the fault brought in 1 << order pages */
};

struct owner_block {
	struct page_owner pages[OWNER_BLOCK_PAGES];
};

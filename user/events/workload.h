/* A short loop that raises the common hardware events, whatever the caches hold. */
#pragma once

enum {
	WORKLOAD_PAGES = 8,	 /* that are read for each unit of `size`; as many are written */
	WORKLOAD_PAGE_LINES = 8, /* that are touched in each of them */
};

/*
 * Loads from and stores to new pages, each time in a line that it has just flushed from every
 * cache, and branches at random. Returns 0 or a negative errno.
 */
int workload_run(unsigned size);

/* Finds the copies that a process has made of probed code, and removes their breakpoints. */
#pragma once

#include "target/code_patterns.h"

#include <sys/types.h>

struct copy_search {
	int memory_fd, pagemap_fd;
	const struct mapped_area *areas;
	size_t area_count;
	uint64_t trap; /* the address of a breakpoint that has been hit, or 0 */
};

/* Whether there is code that no loader has mapped. True when in doubt. */
bool copied_code_may_exist(const struct mapped_area *areas, size_t count);

/*
 * Opens the memory of a thread's process. Read the areas only after this: if it execs in between,
 * nothing of the new program can then be reached.
 */
int copied_code_open(pid_t tid, struct copy_search *search);
void copied_code_close(struct copy_search *search);

/* Leaves the copies in `matches`. Only patterns of files that the process maps are looked for. */
int copied_code_repair(const struct copy_search *search, const struct code_patterns *patterns,
		       struct code_matches *matches);

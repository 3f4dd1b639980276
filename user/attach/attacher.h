/* The probes that are in one process, or in all. */
#pragma once

#include "binaries/binaries.h"

struct link {
	int fd;
	struct site_list sites;
};

struct scope {
	pid_t pid; /* 0 for every process */
	ARRAY(struct link) links;
	bool is_short; /* some probes that it should have are not in, or may not stay */
};

/* Sorts the list, and leaves each site in it once. */
void site_list_normalize(struct site_list *sites);

/*
 * Puts in those of the `wanted` sites whose regions are in, and that the scope lacks. Then takes
 * out the others, so a site that stays misses no hit. A region that the kernel rejects is
 * marked in the binaries.
 */
int scope_apply(struct scope *scope, struct binaries *binaries, struct site_list *wanted);

/* With `is_over`, nothing will run the sites again, and nobody need wait for them to go. */
void scope_clear(struct scope *scope, struct kernel *kernel, bool is_over);

/* Waits until the probes that have been dropped are out, while a target or a writer waits too. */
void scope_await_dropped(struct kernel *kernel);

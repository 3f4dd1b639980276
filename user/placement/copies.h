/*
 * Keeps alive the processes that run copies of probed code, as BOLT's -hugify and huge-page loaders
 * make them, and learns which regions they have copied.
 */
#pragma once

#include "binaries/binaries.h"
#include "kernel/stray_traps.h"
#include "target/code_patterns.h"

#include <pthread.h>

struct copied_region {
	pid_t pid;
	uint32_t region;
};

struct copied_regions {
	ARRAY(struct copied_region) all;
};

/* A zeroed one is ready. */
struct copies {
	struct kernel *kernel;
	struct stray_traps *traps;
	bool expects_starts;
	_Atomic bool has_found_any;
	uint64_t site_changes; /* as it was when the patterns were made */
	pthread_mutex_t lock;  /* for the rest, which the threads that handle traps share */
	struct code_patterns *patterns;
	struct copied_regions found;
};

int copies_open(struct copies *copies, struct kernel *kernel);

/* Call it before any new site is probed. */
int copies_learn_sites(struct copies *copies, const struct binaries *binaries);

/* Looks for copies through a thread of a process, and takes the breakpoints out of them. */
void copies_search(struct copies *copies, pid_t pid, pid_t tid);

/* Moves out what has been found since the last call. */
void copies_take(struct copies *copies, struct copied_regions *found);
void copies_close(struct copies *copies);

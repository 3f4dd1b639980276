/* Perf counters of the calling thread, which count together and are read at once. */
#pragma once

#include "bpf/slots.h"
#include "events/pmu.h"

struct perf_group {
	unsigned count; /* 0 if it is closed */
	int fds[COUNTER_LIMIT];
	uint64_t ids[COUNTER_LIMIT];
	/* Set while the counters are read without a system call. */
	const struct perf_event_mmap_page *pages[COUNTER_LIMIT];
};

struct group_reading {
	uint64_t count, enabled_ns, running_ns;
	struct {
		uint64_t value, id;
	} counters[COUNTER_LIMIT];
};

/* For the time that the thread spends on one type of core. */
int perf_group_open(struct perf_group *group, const struct counter *counters, unsigned count,
		    unsigned core);

/* False if it cannot be read any more. Safe in a signal handler. */
bool perf_group_read(const struct perf_group *group, struct group_reading *reading);

/* A forked child has copies of the descriptors, but `has_pages` is false there. */
void perf_group_close(struct perf_group *group, bool has_pages);

/*
 * Moves a descriptor far from those that the program uses. One that closes them all would
 * otherwise get this number next, and lose its data to our reads. Returns it, or -errno.
 */
int move_out_of_reach(int fd);

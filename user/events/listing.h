/* Every event that has a name on this host, and whether it works. */
#pragma once

#include "events/event.h"

struct event_list_entry {
	const char *name, *kind, *description;
	const char *reason; /* why it is unavailable; NULL if it works */
};

/* A result other than 0 ends the walk. The entry lasts until the visitor returns. */
typedef int event_list_visitor(void *context, const struct event_list_entry *entry);

/*
 * Visits the sets and events whose name or kind matches, in any letter case. `pattern` is a glob,
 * or part of a name if it has no wildcard, or NULL for all. Returns the visitor's last result.
 */
int event_list_walk(const char *pattern, event_list_visitor *visit, void *context);

struct self_check_entry {
	const char *name, *pmu;
	enum check_outcome outcome;
	uint64_t count; /* of its first counter, if it passed */
};

typedef void self_check_visitor(void *context, const struct self_check_entry *entry);

/*
 * Runs the self-checks of the common hardware events, on the type of core that this thread is on.
 * It leaves out those that the CPU lacks.
 */
void self_check_walk(const struct pmu_host *host, self_check_visitor *visit, void *context);

/* What a snapshot says of itself: its losses, its overhead and its notes. */
#pragma once

#include "results/results.h"

/* Of one interval. */
struct interval_facts {
	uint64_t drops[DROP_COUNT], skipped_hooks;
	uint64_t tool_ns;
	bool lacked_fds, markers_trap;
};

/* Makes the events that need a dropped hook unavailable, also in the rows that are there already.
 */
int notes_drop_events(unsigned dropped_hooks, struct event_set *events, struct snapshot *snapshot);

/* Call it after the last rows. */
int notes_add(const struct result_inputs *inputs, const struct interval_facts *facts,
	      struct snapshot *snapshot);

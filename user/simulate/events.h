/* Events as sums of callgrind's costs. */
#pragma once

#include "model/snapshot.h"
#include "simulate/geometry.h"

#define SIMULATED_EVENTS "instructions,branches,branch-misses,cache"

struct simulated_event {
	unsigned kinds; /* a bit for each enum cost_kind; 0 if it is unavailable */
	/* What callgrind's last level must be; CACHE_L1D for any, and CACHE_L1I if it needs no
	 * cache. */
	enum cache_level level;
};

/* Whether any geometry gives the event of this name. */
bool simulated_event_exists(const char *name);

/* Finds the event that `info` names, and rewrites `info` to describe the simulated one. */
int simulated_event_find(struct event_info *info, const struct geometry *geometry,
			 struct simulated_event *event);

/* The tallies of one or two runs to a snapshot's rows. */
#pragma once

#include "simulate/events.h"
#include "simulate/tally.h"

/*
 * `events` has an item for each of the snapshot's. `second` is optional, and gives those that need
 * L3 as the last level; it is empty if that run did not take place.
 */
int rows_add(struct snapshot *snapshot, const struct simulated_event *events,
	     const struct tally *first, const struct tally *second);

/* What --markers light needs from the engine. */
#pragma once

#include "binaries/binaries.h"

/* What a begin and an end cost. Takes a few microseconds. */
struct probe_costs light_costs(bool has_fast_nop);

/* Tells the BPF programs which site each mark in the file_plan's file stands for. */
int light_define_marks(const struct binaries *binaries, const struct file_plan *file_plan);

/* Has the counters sampled, and makes unavailable what this mode cannot know, given the hooks that
 * the budget has `dropped`.
 */
int light_drop_events(struct event_set *events, const bool dropped[HOOK_GROUP_COUNT]);

/* The costs where markers trap instead of logging. */
struct probe_costs light_trap_costs(bool has_fast_nop);

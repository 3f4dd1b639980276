/* The instructions between the begins and the ends of a pair, a USDT pair or a marker. */
#pragma once

#include "probes/planner.h"
#include "symbols/range_set.h"

/*
 * False unless an address tells whether the region is open: each begin leads to an end in its own
 * function, and every path to an end comes through a begin.
 */
bool span_code_find(struct planner *planner, struct range_set *code);

/* Where the value of --split is at a site. */
#pragma once

#include "probes/planner.h"

/* The registers that must keep their values until the entry's site. */
uint32_t argument_registers(const struct planner *planner);

/* Fills in the argument of a site at a function's entry, by the calling convention. */
void argument_of_function(struct planner *planner, uint64_t function, struct site_action *action);

/* Fills it in from a USDT note's text, such as "-4@%edi 8@16(%rbp)" or "8@[sp, 16]". */
void argument_of_note(const struct planner *planner, const char *text, struct site_action *action);

/* The line that leads from unavailable hardware events to --simulate. */
#pragma once

#include "simulate/simulate.h"

/* The command that simulates `events` for this request. NULL if none can, or without memory. */
char *stat_simulating_command(const struct request *request, const char *events);

/* Adds the line to the notes, if a simulation has events that the snapshot lacks. */
int stat_advise_simulation(const struct request *request, struct snapshot *snapshot);

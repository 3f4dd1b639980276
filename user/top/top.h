/* The counts of a request, live, on the terminal. */
#pragma once

#include "engine/engine.h"

/*
 * Runs until the user quits or the engine ends. The request has an interval and no command.
 * `sort` is an event's name, "calls" or "name", or NULL for CPU time.
 */
/* `automatic` has -r auto, and a key runs it with the selected line as its target. */
int top_run(const struct request *request, const struct request *automatic, const char *sort,
	    struct error *error);

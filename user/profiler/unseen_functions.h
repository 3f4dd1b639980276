/* A function that a -r matches and no stack showed has no row, and may have run all the same. */
#pragma once

#include "profiler/runtime_frames.h"

/* Names those that the runtime knows of, in a note. */
int unseen_functions_add_note(const struct runtime_frames *frames, enum runtime_id id,
			      struct snapshot *snapshot);

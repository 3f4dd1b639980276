/* Which -r matches a runtime's function, and what to say of one that matches none. */
#pragma once

#include "profiler/runtime_frames.h"

/*
 * Gives the frame's region, or NULL. Sets `may_hide_region` if the frame
 * or its callers may be a function that some -r matches, and do not show it.
 */
int runtime_matches_find(struct runtime_frames *frames, struct code_location location,
			 const struct region **region, bool *may_hide_region);

/*
 * For a -r that no stack has matched. Gives -ENOENT, or 0 if it may still match or its function has
 * merely not run. `message` is left empty if there is nothing to say.
 */
int runtime_matches_diagnose(const struct runtime_frames *frames, const struct region_spec *spec,
			     bool has_ended, struct error *message);

/* Adds the advice of the runtimes whose frames the run is after. */
int runtime_matches_add_notes(const struct runtime_frames *frames, struct snapshot *snapshot);

/* Which -r matches a runtime's function, and what to say of one that matches none. */
#pragma once

#include "profiler/runtime_frames.h"
#include "results/stack_sums.h"

/* Fill in the first two fields, and take the frames of one stack from the outermost. */
struct stack_matching {
	struct runtime_frames *frames;
	uint64_t aggregate;
	struct stack_hiding hiding; /* of the runtimes that some -r is after */
};

/* Gives the frame's region, or NULL. The frame may be a native one. */
int runtime_matches_find(struct stack_matching *stack, struct code_location location,
			 const struct region **found);

/*
 * For a -r that no stack has matched. Gives -ENOENT, or 0 if it may still match or its function has
 * merely not run. `message` is left empty if there is nothing to say.
 */
int runtime_matches_diagnose(const struct runtime_frames *frames, const struct region_spec *spec,
			     bool has_ended, struct error *message);

/* Adds the advice of the runtimes whose frames the run is after. */
int runtime_matches_add_notes(const struct runtime_frames *frames, struct snapshot *snapshot);

/* The frames that lie in no ELF file: their names, and the regions that match those. */
#pragma once

#include "binaries/binaries.h"
#include "stacks/runtime.h"

struct runtime_function {
	char *name, *module, *source; /* the last two are optional */
	enum runtime_id runtime;
	bool may_skip_callers, may_have_inlined_code, is_interpreter;
	bool is_matched, has_asked; /* by a -r; for a region */
	size_t specs_tried;
	size_t spec;	 /* the first that matches it */
	uint32_t region; /* an ID, which may have been released; or USER_REGION_LIMIT */
};

struct named_frame {
	uint32_t function, line;
};

struct runtime_frames {
	struct binaries *binaries;
	const struct runtime *runtimes[RUNTIME_COUNT];
	void *states[RUNTIME_COUNT];
	ARRAY(struct runtime_function) functions;
	ARRAY(struct named_frame) frames;
	struct lookup function_index, frame_index;
};

int runtime_frames_open(struct binaries *binaries, struct stack_sampler *sampler,
			struct runtime_frames **opened);
void runtime_frames_close(struct runtime_frames *frames);

int runtime_frames_see_process(struct runtime_frames *frames, const struct mappings *mappings);
int runtime_frames_see_file(struct runtime_frames *frames, uint32_t number, struct elf_file *file);

/* Whether stacks may have frames that should be named soon. */
bool runtime_frames_are_urgent(const struct runtime_frames *frames);

/* Whether to leave a native function out under a runtime's frame. Never if -r names native code. */
bool runtime_frames_is_machinery(const struct runtime_frames *frames, uint32_t file,
				 const char *symbol);

/* Call it before each batch of stacks. */
int runtime_frames_refresh(struct runtime_frames *frames);

/* Call it after each batch, unless its frames are still to be named. */
int runtime_frames_end_batch(struct runtime_frames *frames);

/* Gives NULL for a frame without a name. The function may move at the next call. */
int runtime_frames_find(struct runtime_frames *frames, struct code_location location,
			struct runtime_function **function, uint32_t *line);

/* Learns the names on a stack now, since its code or its process may be gone later. */
int runtime_frames_learn(struct runtime_frames *frames, const struct code_location *locations,
			 size_t count);

/* Adds the frame to a profile's locations. */
int runtime_frames_add_location(struct runtime_frames *frames, struct code_location location,
				struct profile *profile, uint32_t *index);

/* A runtime's advice, malloc'd; NULL if it has none. */
char *runtime_frames_advice(const struct runtime_frames *frames, enum runtime_id runtime,
			    bool explains_miss);

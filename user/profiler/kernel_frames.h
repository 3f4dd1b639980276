/* Puts the kernel's frames on top of a profile's stacks. Only their names get into the profile. */
#pragma once

#include "kernel/stack_sampler.h"
#include "model/snapshot.h"
#include "symbols/kernel_symbols.h"

/* Fill in the first two fields. */
struct kernel_frames {
	struct stack_sampler *stack_sampler;
	struct snapshot *snapshot;
	struct kernel_symbols symbols;
};

/* Reads the names. If the kernel hides them, a note says so, and no frames will be added. */
int kernel_frames_open(struct kernel_frames *frames);
void kernel_frames_close(struct kernel_frames *frames);

/* Moves the sample to the innermost frame of the tally's kernel stack, if it has one. */
int kernel_frames_add(const struct kernel_frames *frames, const struct tally_key *key,
		      struct profile_sample *sample);

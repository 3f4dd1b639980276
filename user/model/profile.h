/*
 * Where one event came from: a tree of call stacks, and the samples that end in it. It is part of
 * a snapshot, and like one it owns its memory, and its strings may hold any bytes.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/lookup.h"

#include <stdint.h>
#include <string.h>

enum {
	PROFILE_DEPTH_LIMIT = 2048 /* frames in a stack, inlined ones included */
};

/* A point in the code. An instruction has one for each function that was inlined there. */
struct profile_location {
	char *function;
	char *file, *build_id, *source; /* each optional */
	uint64_t address;		/* in `file`, as its ELF headers count */
	uint32_t line;
	bool inlined; /* into the frame that calls it */
};

#define PROFILE_KERNEL_FILE "[kernel]"
#define PROFILE_KERNEL_SUFFIX "_[k]"

static inline bool profile_is_in_kernel(const struct profile_location *location)
{
	return location->file && strcmp(location->file, PROFILE_KERNEL_FILE) == 0;
}

/* What follows a function's name where its file is not shown, as flame graph tools expect. */
static inline const char *profile_suffix_of(const struct profile_location *location)
{
	return profile_is_in_kernel(location) ? PROFILE_KERNEL_SUFFIX : "";
}

/* Frame 0 is the root, and has no location. Every other frame comes after its caller. */
struct profile_frame {
	uint32_t caller, location;
};

enum profile_tag {
	TAG_REGION, /* the innermost */
	TAG_COMM,
	TAG_KIND,
	TAG_ACCESS,
	TAG_MEMORY,
	TAG_MODE,      /* "user", "kernel", or a system call */
	TAG_TRUNCATED, /* why the stack is truncated */
	TAG_COUNT
};

extern const char *const profile_tag_words[TAG_COUNT];

#define PROFILE_USER_MODE "user"

/* The events that share a stack and all tags. */
struct profile_sample {
	char *tags[TAG_COUNT];	 /* each optional */
	uint32_t frame;		 /* the innermost */
	uint64_t observed;	 /* how many stacks were taken; 0 for what has none */
	uint64_t value, time_ns; /* scaled to all events; time_ns is for faults */
	double noise;		 /* half of the value's 95% interval, where that is known */
	bool estimated, at_least;
};

struct profile {
	char *event;   /* NULL if the snapshot has no profile */
	unsigned unit; /* enum unit */
	ARRAY(struct profile_location) locations;
	ARRAY(struct profile_frame) frames;
	ARRAY(struct profile_sample) samples;
	struct lookup index; /* of what the functions below have added */
};

/* These copy what they are given, or find its equal. Each returns 0 or -ENOMEM. */
int profile_begin(struct profile *profile, const char *event, unsigned unit);
int profile_add_location(struct profile *profile, const struct profile_location *location,
			 uint32_t *index);
int profile_add_sample(struct profile *profile, const struct profile_sample *sample);

/* Moves `*frame` to its callee at a location, which is added if it is new. */
int profile_descend(struct profile *profile, uint32_t *frame, uint32_t location);

/* Adds all of `from`. Gives -EDOM unless both are of one event, or neither is a profile. */
int profile_merge(struct profile *into, const struct profile *from, bool is_first);

/* For one that was read: fails unless every index is in range. */
int profile_check(const struct profile *profile, struct error *error);

/* The region of all samples; NULL if they have several, or none. */
const char *profile_sole_region(const struct profile *profile);

static inline const struct profile_location *profile_location_of(const struct profile *profile,
								 uint32_t frame)
{
	return &profile->locations.items[profile->frames.items[frame].location];
}

void profile_free(struct profile *profile);

/* What is known of each address that has been on a stack, so that a stack costs only lookups. */
#pragma once

#include "binaries/stack_regions.h"
#include "probes/tail_calls.h"

/* A region whose call may have left the stack by a tail jump. */
struct hidden_region {
	uint32_t region;
	bool is_certain, is_rival;
	bool is_outermost; /* among those that are not certain */
	uint64_t rivals;   /* as in struct hidden_call */
};

/* A region, real or hidden, to which a call's pointer may have led. */
struct gap_entry {
	uint32_t region;
	bool is_hidden;
	uint64_t bit;
};

/* What lies between a caller and the frames of one function. */
struct frame_gap {
	uint64_t file_serial, function;
	ARRAY(struct hidden_region) regions; /* from the innermost */
	ARRAY(struct gap_entry) entries;
	uint32_t direct_region; /* the frame's, if the pointer may have led to it; else
				   USER_REGION_LIMIT */
	bool is_by_pointer, is_limited_to_seen;
};

struct known_frame {
	ARRAY(uint32_t) regions; /* from the innermost */
	uint64_t function;	 /* where the code around it starts */
	/* Of a caller. */
	ARRAY(struct frame_gap) gaps;
	ARRAY(struct code_location) seen; /* the regions' functions that its call has entered */
	ARRAY(uint32_t) pointer_jumpers;  /* the regions among them that jump through a pointer */
};

/* The region, real or hidden, of the function that starts there; else USER_REGION_LIMIT. */
uint32_t region_of_function(const struct file *file, uint64_t address);

/* Forgets what may no longer be true. Frames that are found stay where they are until then. */
void frame_cache_refresh(const struct binaries *binaries, struct file *file);

/* Both give NULL without memory. */
struct known_frame *frame_cache_find(struct file *file, uint64_t address);

/* `site` is what is known of `caller`. The gap is valid until the next is found. */
const struct frame_gap *frame_cache_find_gap(const struct binaries *binaries,
					     struct stack_frame frame, uint64_t function,
					     struct stack_frame caller, struct known_frame *site);
void frame_cache_free(struct file *file);

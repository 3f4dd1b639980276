/* Tests a guess about the frame at one address, by following every path from there. */
#pragma once

#include "stacks/undescribed.h"

struct code_step {
	uint64_t address;
	struct frame_state state; /* before the instruction */
	uint32_t parent;	  /* its predecessor on one path from the first step */
	uint8_t length;
	bool leads_on; /* to code not followed: a computed jump, or an unsure return */
	bool is_call, is_pending;
};

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_FOR, /* a path returns with no frame left, or agrees with known code */
	EVIDENCE_AGAINST,
};

struct code_walk {
	struct undescribed_code *code;
	ARRAY(struct code_step) steps;
	ARRAY(uint32_t) pending, calls;
	enum evidence evidence;
	uint32_t failed_step;
	bool starts_thread;
	bool calls_without_frame; /* which the ABI forbids, so only known functions may */
	int status;
};

/* Forgets the last walk, and sets `evidence`. Returns 0 or -ENOMEM. */
int code_walk_try(struct code_walk *walk, uint64_t address, const struct frame_state *state);

/* Gives each instruction of the last walk its rule, and leaves the steps in their order. */
int code_walk_accept(struct code_walk *walk);
void code_walk_free(struct code_walk *walk);

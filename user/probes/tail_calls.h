/* The calls that tail jumps have taken off the stack, between a frame and its caller's. */
#pragma once

#include "probes/plan.h"

struct code_location {
	struct code_file *file;
	uint64_t address;
};

struct tail_question {
	struct code_location frame;
	/* At the last byte of its call. Code in no file is taken to call through a pointer. */
	struct code_location caller;
	/* The process's files whose functions matter. */
	struct code_file *const *files;
	size_t file_count;
	/* Functions that this call has been seen to enter. */
	const struct code_location *seen;
	size_t seen_count;
};

struct hidden_call {
	struct code_location function;
	uint64_t jump; /* by which it left; 0 if several could be the one */
	bool is_certain;
	bool is_entry; /* the pointer may have led to it */
	/* For those that are not certain: a bit of its own, and those of calls that it may be in.
	 */
	uint64_t bit, outer;
	uint64_t rivals; /* the bits of the entries that may have led to the frame without it */
};

struct tail_calls {
	ARRAY(struct hidden_call) all; /* from the innermost */
	bool is_by_pointer;
	bool may_be_none; /* the pointer may have led straight to the frame's function */
	/* Too many functions jump there, as to free, so only those `seen` are candidates. */
	bool is_limited_to_seen;
};

/* Fails only without memory. */
int tail_calls_find(const struct tail_question *question, struct tail_calls *calls);
void tail_calls_free(struct tail_calls *calls);

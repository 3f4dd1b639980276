/* Finds the callers of a function. When in doubt, the answer is that there are more. */
#pragma once

#include "probes/planner.h"

/* A call of a function, or a jump to it from another. */
struct caller {
	const struct flow *flow;
	uint32_t step;
};

struct callers {
	ARRAY(struct caller) calls, jumps;
	bool is_exported, is_address_taken;
	/* Its address is taken, or there are branches to it that could not be listed. */
	bool has_others;
	bool is_past_limit;
};

/* Those in the function's own file. If there are more than `limit`, none is listed. */
void callers_find(struct planner *planner, const struct flow *function, size_t limit,
		  struct callers *callers);

/* Adds those in the process's other files, for as long as there are no more than `limit`. */
void callers_add_importers(struct planner *planner, const struct flow *function, size_t limit,
			   struct callers *callers);
void callers_free(struct callers *callers);

/* Whether the list is complete: the file has no others, and is a program or does not export it. */
bool callers_are_known(const struct callers *callers, const struct flow *function);

/* Whether a call through a pointer may enter it. A program's exports are not held to be such. */
bool callers_may_use_pointer(const struct callers *callers, const struct flow *function);

/* Whether anything in the file calls the function or holds its address, or other files may. */
bool references_exist(struct planner *planner, const struct flow *function);

/* A function that is not one of the match's bodies and calls `address`; false if there is none. */
bool references_find_outside_caller(struct planner *planner, uint64_t address,
				    struct function_bounds *caller);

/* Whether the function at `address` is one of the match's bodies. */
bool references_is_body(const struct region_match *match, uint64_t address);

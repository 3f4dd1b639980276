/* Who uses a function. Both answers come from scanning bytes, and err towards "somebody". */
#pragma once

#include "probes/planner.h"

/* Whether anything in the file calls the function or holds its address, or other files may. */
bool references_exist(struct code_file *file, const struct flow *flow);

/* A function that is not one of the match's bodies and calls `address`; false if there is none. */
bool references_find_stranger(struct planner *planner, uint64_t address,
			      struct function_bounds *stranger);

/* Whether the function at `address` is one of the match's bodies. */
bool references_is_body(const struct region_match *match, uint64_t address);

/* The flows of a file's functions, built when first asked for. Each returns 0 or -ENOMEM. */
#pragma once

#include "probes/flow.h"

/* The flow of the function at `address`, which lives until code_file_refresh. */
int code_file_flow(struct code_file *file, uint64_t address, const struct flow **flow);

/* The step that holds `address`, in the flow of the function around it. That is null if unknown. */
int code_file_step(struct code_file *file, uint64_t address, const struct flow **flow,
		   uint32_t *step);

/* Before each plan: adds to the allowance of work, and frees the flows if they are large. */
void code_file_refresh(struct code_file *file);

/* The same before a search along tail jumps, which must not use up what plans need. */
void code_file_renew(struct code_file *file);

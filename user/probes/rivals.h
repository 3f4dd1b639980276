/*
 * A function that is called through a pointer and ends in a tail jump leaves no trace on the stack.
 * Its rivals are the others that would leave the same stack.
 */
#pragma once

#include "probes/plan.h"

struct rivals {
	ARRAY(uint64_t) addresses; /* of functions; one may be there twice */
};

/* Adds those in the function's own file whose entries are worth counting. Fails only without
 * memory. */
int rivals_find(struct code_file *file, uint64_t function, struct rivals *rivals);

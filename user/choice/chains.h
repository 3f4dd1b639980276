/* A profile's stacks, cut down to the functions that their events may be charged to. */
#pragma once

#include "model/profile.h"

struct chain {
	ARRAY(size_t) functions; /* each once, from the innermost */
	double value, observed;
};

struct chain_function {
	const struct profile_location *location; /* one of them */
	bool is_own;
	double total;	   /* of all stacks that it is on, also those whose chains leave it out */
	size_t last_chain; /* that `total` has, from 1 */
};

struct chains {
	ARRAY(struct chain_function) functions;
	ARRAY(struct chain) all;
};

/* Leaves out the stacks of threads that wait for work. Borrows the profile. */
int chains_find(const struct profile *profile, bool are_waits, uint64_t elapsed_ns,
		struct chains *chains);
void chains_free(struct chains *chains);

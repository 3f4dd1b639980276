/* A profile's stacks, cut down to the functions that their events may be charged to. */
#pragma once

#include "model/profile.h"

struct chain {
	ARRAY(size_t) functions; /* each once, from the innermost */
	double value, observed;
};

struct chain_function {
	const struct profile_location *location; /* one of them */
	double total; /* of the stacks that it is on, also those whose chains leave it out */
	double idle;  /* the same, of those that have no chain */
	const struct profile_sample *last_sample;
	bool is_own;
};

struct chains {
	ARRAY(struct chain_function) functions;
	ARRAY(struct chain) all;
	struct lookup index; /* of the functions */
};

/* Leaves out the stacks of threads that wait for work. Borrows the profile. */
int chains_find(const struct profile *profile, bool are_waits, uint64_t elapsed_ns,
		struct chains *chains);

/* The same function as at a location of any profile; NULL if it has none. */
struct chain_function *chains_function(struct chains *chains,
				       const struct profile_location *location);
void chains_free(struct chains *chains);

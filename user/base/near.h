/* Collects the candidates that are nearest to a misspelt name. */
#pragma once

#include <stddef.h>

enum {
	NEAR_LIMIT = 3
};

struct near_names {
	const char *wanted;
	size_t count;
	struct near_name {
		char text[200];
		unsigned distance;
	} best[NEAR_LIMIT];
};

/* Keeps a copy of `candidate` if it is among the nearest so far. */
void near_offer(struct near_names *near, const char *candidate);

/* Writes "\n  did you mean: a, b", or nothing if no candidate was near. Returns `buffer`. */
const char *near_advice(const struct near_names *near, char *buffer, size_t size);

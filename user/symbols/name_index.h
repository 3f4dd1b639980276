/*
 * Symbols sorted by name. A linear scan of a symbol table takes microseconds, so the index is built
 * only after many look-ups.
 */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct indexed_name {
	const char *name;
	uint64_t address;
	int rank; /* of equal names, the highest is found */
};

struct name_index {
	ARRAY(struct indexed_name) all;
	unsigned scans;
	bool is_built;
};

/* Counts a look-up. Returns true once, when the caller should fill `all` and finish it. */
bool name_index_is_due(struct name_index *index);

/* With `status` set, the index is given up, and scans go on. */
void name_index_finish(struct name_index *index, int status);

/* NULL if the name is not there. */
const struct indexed_name *name_index_find(const struct name_index *index, const char *name);
void name_index_free(struct name_index *index);

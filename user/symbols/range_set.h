/* Sets of addresses. Functions return 0 or -ENOMEM. */
#pragma once

#include "base/array.h"
#include "symbols/elf_file.h"

struct range_set {
	ARRAY(struct code_range) all;
};

/* Adds [start, end), in any order. */
int range_set_add(struct range_set *set, uint64_t start, uint64_t end);

/* Sorts and merges the ranges, which the functions below need. */
void range_set_finish(struct range_set *set);

/* Adds to `result` what is in both `set` and `range`. */
int range_set_clip(const struct range_set *set, struct code_range range, struct range_set *result);

/* Adds to `result` what is in `range` and not in `set`. */
int range_set_complement(const struct range_set *set, struct code_range range,
			 struct range_set *result);

bool range_set_touches(const struct range_set *set, struct code_range range);
void range_set_free(struct range_set *set);

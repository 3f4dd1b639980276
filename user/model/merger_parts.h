/* What the merger's files share. Each returns 0 or -ENOMEM. */
#pragma once

#include "model/merger.h"

/* Adds the counts of what is being added, NULL for unknown. A NULL `*into` starts at zero. */
int merger_add_counts(struct merger *merger, struct count **into, const struct count *from);

/* Items with equal keys are merged. */
struct merge_key {
	uint64_t numbers[4];
	const char *texts[4];
};

/* Finds an item's index. A new item gets the one in `*index`, unless that is SIZE_MAX. */
int merger_find(struct lookup *lookup, const struct merge_key *key, size_t *index);

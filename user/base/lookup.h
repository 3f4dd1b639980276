/* A hash table from byte strings to indexes into the caller's array. A zeroed one is empty. */
#pragma once

#include <stddef.h>

struct lookup {
	struct lookup_entry *entries;
};

bool lookup_find(const struct lookup *lookup, const void *key, size_t size, size_t *index);

/* Adds the key, which is copied, or gives it a new index. Returns 0 or -ENOMEM. */
int lookup_set(struct lookup *lookup, const void *key, size_t size, size_t index);

void lookup_remove(struct lookup *lookup, const void *key, size_t size);
void lookup_free(struct lookup *lookup);

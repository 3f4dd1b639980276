/* A hash table from byte strings to indexes into the caller's array. A zeroed one is empty. */
#pragma once

#include <stddef.h>

struct lookup {
	struct lookup_entry *entries;
};

bool lookup_find(const struct lookup *lookup, const void *key, size_t size, size_t *index);

/* Adds the key, which is copied, or gives it a new index. Returns 0 or -ENOMEM. */
int lookup_set(struct lookup *lookup, const void *key, size_t size, size_t index);

/*
 * For a key of `size` bytes followed by strings, where NULL equals "". If the key is there, sets
 * `*index`. Else adds it with `*index`, unless that is SIZE_MAX. Returns 0 or -ENOMEM.
 */
int lookup_intern(struct lookup *lookup, const void *fixed, size_t size, const char *const *texts,
		  size_t text_count, size_t *index);
void lookup_remove(struct lookup *lookup, const void *key, size_t size);
void lookup_free(struct lookup *lookup);

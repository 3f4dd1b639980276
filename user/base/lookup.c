#include "base/lookup.h"

#include "base/cleanup.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct lookup_entry {
	UT_hash_handle hh;
	size_t index;
	char key[];
};

/* NOLINTBEGIN(clang-analyzer-*): the analyzer cannot follow uthash's macros. */
static struct lookup_entry *find(const struct lookup *lookup, const void *key, size_t size)
{
	struct lookup_entry *entry;

	HASH_FIND(hh, lookup->entries, key, size, entry);
	return entry;
}

bool lookup_find(const struct lookup *lookup, const void *key, size_t size, size_t *index)
{
	const struct lookup_entry *entry = find(lookup, key, size);

	if (entry)
		*index = entry->index;
	return entry;
}

int lookup_set(struct lookup *lookup, const void *key, size_t size, size_t index)
{
	struct lookup_entry *entry = find(lookup, key, size);

	if (!entry) {
		entry = malloc(sizeof(*entry) + size);
		if (!entry)
			return -ENOMEM;
		memcpy(entry->key, key, size);
		HASH_ADD(hh, lookup->entries, key, size, entry);
		if (!entry->hh.tbl) {
			free(entry);
			return -ENOMEM;
		}
	}
	entry->index = index;
	return 0;
}

int lookup_intern(struct lookup *lookup, const void *fixed, size_t size, const char *const *texts,
		  size_t text_count, size_t *index)
{
	size_t key_size = size;
	AUTO_FREE char *key = nullptr;
	char *end;

	for (size_t i = 0; i < text_count; i++)
		key_size += strlen(texts[i] ?: "") + 1;
	key = malloc(key_size);
	if (!key)
		return -ENOMEM;
	end = mempcpy(key, fixed, size);
	for (size_t i = 0; i < text_count; i++)
		end = stpcpy(end, texts[i] ?: "") + 1;
	if (lookup_find(lookup, key, key_size, index) || *index == SIZE_MAX)
		return 0;
	return lookup_set(lookup, key, key_size, *index);
}

void lookup_remove(struct lookup *lookup, const void *key, size_t size)
{
	struct lookup_entry *entry = find(lookup, key, size);

	if (entry)
		HASH_DEL(lookup->entries, entry);
	free(entry);
}

void lookup_free(struct lookup *lookup)
{
	struct lookup_entry *entry = lookup->entries;

	HASH_CLEAR(hh, lookup->entries);
	while (entry) {
		struct lookup_entry *next = entry->hh.next;

		free(entry);
		entry = next;
	}
}
/* NOLINTEND(clang-analyzer-*) */

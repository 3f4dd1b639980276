#include "results/split_keys.h"

#include "base/visit.h"

#include <stdio.h>
#include <string.h>

static struct split_key *find(const struct split_keys *keys, uint32_t id)
{
	size_t index;

	return lookup_find(&keys->index, &id, sizeof(id), &index) ? &keys->all.items[index]
								  : nullptr;
}

int split_keys_learn(void *context, const void *value, const void *id)
{
	struct split_keys *keys = context;
	struct split_key key = {*(const uint32_t *)id, keys->interval,
				.value = *(const struct key_value *)value};

	if (find(keys, key.id))
		return VISIT_KEEP;
	return ARRAY_ADD(&keys->all, key)
		       ?: lookup_set(&keys->index, &key.id, sizeof(key.id), keys->all.count - 1);
}

/* If it is in use again by now, its next call gives it a new ID, and the two rows merge. */
int split_keys_expire(void *context, const void *value, const void *id)
{
	struct split_keys *keys = context;
	struct split_key *key = find(keys, *(const uint32_t *)id);

	if (!key)
		return split_keys_learn(keys, value, id);
	key->is_deleted = keys->interval - key->used_interval > 1;
	return key->is_deleted ? VISIT_DELETE : VISIT_KEEP;
}

bool split_keys_is_deleted(const struct split_keys *keys, uint32_t id)
{
	const struct split_key *key = find(keys, id);

	return key && key->is_deleted;
}

int split_key_of(const struct key_value *value, struct key *key)
{
	key->kind = value->form == KEY_STRING_START ? KEY_TRUNCATED : KEY_VALUE;
	if (value->form == KEY_STRING || value->form == KEY_STRING_START)
		key->text = strndup(value->text, sizeof(value->text));
	else if (asprintf(&key->text, value->form == KEY_SIGNED ? "%lld" : "%llu", value->number) <
		 0)
		key->text = nullptr;
	return key->text ? 0 : -ENOMEM;
}

int split_keys_name(struct split_keys *keys, uint32_t id, struct key *key)
{
	struct split_key *known = find(keys, id);

	if (!known) {
		key->kind = id == KEY_ID_NONE	      ? KEY_NONE
			    : id == KEY_ID_UNREADABLE ? KEY_UNREADABLE
			    : id == KEY_ID_UNOBSERVED ? KEY_UNOBSERVED
						      : KEY_OTHER;
		return 0;
	}
	known->used_interval = keys->interval;
	return split_key_of(&known->value, key);
}

/* Keeps the names of as many deleted keys as the map can hold. */
int split_keys_end_interval(struct split_keys *keys)
{
	size_t deleted = 0, kept = 0;
	int status = 0;

	keys->interval++;
	ARRAY_EACH(key, &keys->all)
		deleted += key->is_deleted;
	if (deleted <= KEY_LIMIT)
		return 0;
	lookup_free(&keys->index);
	ARRAY_EACH(key, &keys->all) {
		if (key->is_deleted && deleted-- > KEY_LIMIT)
			continue;
		status = status ?: lookup_set(&keys->index, &key->id, sizeof(key->id), kept);
		keys->all.items[kept++] = *key;
	}
	keys->all.count = kept;
	return status;
}

void split_keys_free(struct split_keys *keys)
{
	ARRAY_FREE(&keys->all);
	lookup_free(&keys->index);
}

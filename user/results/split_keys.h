/* The values of --split, by the IDs that the BPF programs give them. */
#pragma once

#include "base/lookup.h"
#include "bpf/shared.h"
#include "model/snapshot.h"

struct split_key {
	uint32_t id;
	uint32_t used_interval;
	bool is_deleted; /* from the map. A call that is still running may yet need its name. */
	struct key_value value;
};

/* A zeroed one is empty. */
struct split_keys {
	ARRAY(struct split_key) all; /* oldest first */
	struct lookup index;
	uint32_t interval;
};

/* Visitors of the map, for a struct split_keys. The second also deletes those that the last
 * interval did not use. */
int split_keys_learn(void *context, const void *value, const void *id);
int split_keys_expire(void *context, const void *value, const void *id);

bool split_keys_is_deleted(const struct split_keys *keys, uint32_t id);

int split_key_of(const struct key_value *value, struct key *key);

/* Marks it as used. One that was deleted long ago is KEY_OTHER. */
int split_keys_name(struct split_keys *keys, uint32_t id, struct key *key);

int split_keys_end_interval(struct split_keys *keys);
void split_keys_free(struct split_keys *keys);

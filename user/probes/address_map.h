/* A sorted multimap from addresses to addresses. Append to `all`, and then finish it. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct address_pair {
	uint64_t key, value;
};

struct address_map {
	ARRAY(struct address_pair) all;
	bool is_built;
};

void address_map_finish(struct address_map *map);

/* The first pair with this key, or NULL. Others with the same key follow it. */
const struct address_pair *address_map_find(const struct address_map *map, uint64_t key);
size_t address_map_count(const struct address_map *map, uint64_t key);

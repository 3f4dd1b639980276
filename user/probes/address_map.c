#include "probes/address_map.h"

static int compare_pairs(const void *left, const void *right)
{
	return COMPARE(((const struct address_pair *)left)->key,
		       ((const struct address_pair *)right)->key);
}

void address_map_finish(struct address_map *map)
{
	ARRAY_SORT(&map->all, compare_pairs);
	map->is_built = true;
}

/* How many pairs have a key below this one. */
static size_t address_map_below(const struct address_map *map, uint64_t key)
{
	size_t low = 0, high = map->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (map->all.items[middle].key < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct address_pair *address_map_find(const struct address_map *map, uint64_t key)
{
	size_t first = address_map_below(map, key);

	return first < map->all.count && map->all.items[first].key == key ? &map->all.items[first]
									  : nullptr;
}

size_t address_map_count(const struct address_map *map, uint64_t key)
{
	return address_map_find(map, key)
		       ? address_map_below(map, key + 1) - address_map_below(map, key)
		       : 0;
}

#include "lib/regions.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

static struct region_sums **chain_of(struct regions *regions, const char *name)
{
	unsigned hash = 0;

	for (; *name; name++)
		hash = hash * 31 + (unsigned char)*name;
	return &regions->chains[hash % NAME_CHAINS];
}

struct region_sums *regions_find_named(struct regions *regions, const char *name, const char *file)
{
	struct region_sums *region = *chain_of(regions, name);

	while (region && (strcmp(region->name, name) != 0 || strcmp(region->file, file) != 0))
		region = region->next_in_chain;
	return region;
}

/* The first takes no lock, so a signal handler may call it. */
static const char *file_of(const struct regionstat_mark_v1 *mark)
{
#if __GLIBC_PREREQ(2, 35)
	struct dl_find_object found;

	return _dl_find_object((void *)mark, &found) ? "" : found.dlfo_link_map->l_name;
#else
	struct link_map *file;
	Dl_info found;

	return dladdr1(mark, &found, (void **)&file, RTLD_DL_LINKMAP) ? file->l_name : "";
#endif
}

static struct region_sums *find_mark(struct regions *regions, const struct regionstat_mark_v1 *mark)
{
	struct region_sums *region = regions_find_named(regions, name_of_mark(mark), file_of(mark));

	if (region)
		*regions_cache_of(regions, mark) = (struct cached_mark){mark, region};
	return region;
}

int regions_add(struct regions *regions, struct arena *arena, const struct regionstat_mark_v1 *mark,
		const char *name, struct region_sums **region)
{
	struct region_sums *added, **chain;

	*region = mark ? find_mark(regions, mark) : nullptr;
	if (*region)
		return 0;
	name = mark ? name_of_mark(mark) : name;
	if (strnlen(name, NAME_LIMIT + 1) > NAME_LIMIT)
		return -ENAMETOOLONG;
	if (regions->count == REGION_LIMIT)
		return -E2BIG;
	added = arena_allocate(arena, sizeof(*added));
	if (!added || !(added->name = arena_copy(arena, name)) ||
	    !(added->file = arena_copy(arena, mark ? file_of(mark) : "")))
		return -ENOMEM;
	chain = chain_of(regions, name);
	added->min_ns = UINT64_MAX;
	added->next_in_chain = *chain;
	added->next = regions->all;
	regions->count++;
	__atomic_store_n(&regions->all, added, __ATOMIC_RELEASE);
	*region = *chain = added;
	if (mark)
		find_mark(regions, mark);
	return 0;
}

struct caller_sum *region_add_caller(struct region_sums *region, struct arena *arena,
				     const struct region_sums *caller)
{
	struct caller_sum *sum = arena_allocate(arena, sizeof(*sum));

	if (!sum)
		return nullptr;
	*sum = (struct caller_sum){.region = caller, .next = region->callers};
	__atomic_store_n(&region->callers, sum, __ATOMIC_RELEASE);
	return sum;
}

/* The regions that one thread has met, and what its calls of them have used. */
#pragma once

#include "bpf/buckets.h"
#include "bpf/slots.h"
#include "lib/arena.h"

#define REGIONSTAT_DISABLE
#include "lib/regionstat.h"

#include <stdint.h>
#include <string.h>

enum {
	REGION_LIMIT = 10000,
	NAME_LIMIT = 1000,
	MARK_CACHE_SIZE = 256,
	NAME_CHAINS = 1024
};

struct caller_sum {
	const struct region_sums *region; /* NULL for calls outside any */
	uint64_t calls;
	struct caller_sum *next;
};

struct region_sums {
	const char *name, *file; /* `file` is empty for the executable */
	uint64_t open_calls;
	uint64_t completed, inner, abandoned;
	uint64_t min_ns, max_ns;
	struct caller_sum *callers, *last_caller;
	struct region_sums *next, *next_in_chain;
	uint64_t total[SLOT_LIMIT], self[SLOT_LIMIT];
	uint64_t buckets[BUCKET_COUNT];
};

/* A zeroed one is empty. The lists only grow, at their heads, so other threads may walk them. */
struct regions {
	struct region_sums *all;
	unsigned count;
	struct cached_mark {
		const void *mark;
		struct region_sums *region;
	} marks[MARK_CACHE_SIZE];
	struct region_sums *chains[NAME_CHAINS];
};

static inline const char *name_of_mark(const struct regionstat_mark_v1 *mark)
{
	return (const char *)&mark->name + mark->name;
}

static inline struct cached_mark *regions_cache_of(struct regions *regions,
						   const struct regionstat_mark_v1 *mark)
{
	return &regions->marks[(uintptr_t)mark / sizeof(*mark) % MARK_CACHE_SIZE];
}

struct region_sums *regions_find_named(struct regions *regions, const char *name, const char *file);

/* Quick; NULL if regions_add is needed. `name` is for a `mark` that is NULL. */
static inline struct region_sums *
regions_find(struct regions *regions, const struct regionstat_mark_v1 *mark, const char *name)
{
	const struct cached_mark *cached;

	if (!mark)
		return regions_find_named(regions, name, "");
	cached = regions_cache_of(regions, mark);
	/* Another library may have been loaded in the place of the one that had this mark. */
	if (cached->mark == mark &&
	    (!cached->region->file[0] || strcmp(cached->region->name, name_of_mark(mark)) == 0))
		return cached->region;
	return nullptr;
}

/* Finds or adds it. -E2BIG or -ENAMETOOLONG past the limits. */
int regions_add(struct regions *regions, struct arena *arena, const struct regionstat_mark_v1 *mark,
		const char *name, struct region_sums **region);

/* NULL if region_add_caller is needed. */
static inline struct caller_sum *region_find_caller(struct region_sums *region,
						    const struct region_sums *caller)
{
	struct caller_sum *sum = region->last_caller;

	if (sum && sum->region == caller)
		return sum;
	for (sum = region->callers; sum && sum->region != caller;)
		sum = sum->next;
	return region->last_caller = sum;
}

struct caller_sum *region_add_caller(struct region_sums *region, struct arena *arena,
				     const struct region_sums *caller);

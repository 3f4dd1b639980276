/* Regions that lie in no ELF file. Each is made when a stack first shows its function. */
#pragma once

#include "binaries/binaries.h"

/* After this no region moves, so one can be added while others are pointed to. */
int binaries_reserve_regions(struct binaries *binaries);

/*
 * Notes that the -r has a match, and gives the region of that name and path, or USER_REGION_LIMIT
 * if there is no room.
 */
int binaries_find_runtime_region(struct binaries *binaries, size_t spec, const char *name,
				 const char *path, uint32_t *number);

static inline bool spec_is_of_runtime(const struct region_spec *spec)
{
	return REGION_KINDS[spec->kind].is_of_runtime;
}

bool binaries_has_runtime_specs(const struct binaries *binaries);

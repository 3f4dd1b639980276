/* Regions that lie in no ELF file. Each is made when a stack first shows its function. */
#pragma once

#include "binaries/binaries.h"

/* After this no region moves, so one can be added while others are pointed to. */
int binaries_reserve_regions(struct binaries *binaries);

void binaries_note_runtime_match(struct binaries *binaries, size_t spec);

/* Gives the region of that name and path, or NULL if there is no room. */
int binaries_find_runtime_region(struct binaries *binaries, size_t spec, const char *name,
				 const char *path, struct region **found);

/* NULL once it has been released. */
struct region *binaries_runtime_region(struct binaries *binaries, uint32_t id);

/* Ends an interval, whose rows have been taken. Where numbers run short, it releases the idle ones.
 */
int binaries_release_runtime_regions(struct binaries *binaries);

static inline bool spec_is_of_runtime(const struct region_spec *spec)
{
	return REGION_KINDS[spec->kind].is_of_runtime;
}

bool binaries_has_runtime_specs(const struct binaries *binaries);

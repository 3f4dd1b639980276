/* Tells the user what became of each -r. */
#pragma once

#include "binaries/binaries.h"

static inline bool region_is_measured(const struct region *region)
{
	return region->is_planned && !region->is_rejected;
}

/*
 * Whether a region is of use so far. -ENOENT if nothing matches it; -ENOTSUP if all that does is
 * refused. `pid` is the one target, or 0.
 */
int diagnose_spec(const struct binaries *binaries, size_t spec, pid_t pid, struct error *error);

/* Adds the refusals and caveats, and the number of regions that were probed. */
int diagnose_regions(const struct binaries *binaries, struct snapshot *snapshot);

/* Shows the sites, and then the refusals, for --dry-run. */
int verdict_show_sites(const struct binaries *binaries, const struct site_list *sites,
		       const struct sink *sink);

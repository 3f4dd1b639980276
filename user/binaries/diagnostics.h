/* Tells the user what became of each -r. */
#pragma once

#include "binaries/binaries.h"
#include "binaries/site_report.h"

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

/* Shows every site that has been planned, and then the refusals, for --dry-run. */
int dry_run_show(const struct binaries *binaries, site_viewer *show, void *context);

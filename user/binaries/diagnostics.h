/* Tells the user what became of each -r. */
#pragma once

#include "binaries/binaries.h"
#include "binaries/site_report.h"

#define ONLY_STACKS_PREFIX                                                                         \
	"it cannot be probed, so its totals come from stacks, with no calls or latency: "

static inline bool region_is_probed(const struct region *region)
{
	return region->is_planned && !region->is_rejected;
}

/*
 * Whether a region is of use so far. -ENOENT if nothing matches it; -ENOTSUP if all that does
 * can be neither probed nor seen on stacks. `pid` is the one target, or 0.
 */
int diagnose_spec(const struct binaries *binaries, size_t spec, pid_t pid, struct error *error);

/* Adds the refusals and caveats, and the number of regions that were probed. */
int diagnose_regions(const struct binaries *binaries, struct snapshot *snapshot);

/* Shows every site that has been planned, and then the refusals, for --dry-run. */
int dry_run_show(const struct binaries *binaries, site_viewer *show, void *context);

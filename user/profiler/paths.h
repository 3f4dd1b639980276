/* A tally of stacks -> the regions that were running, and what it stands for in each total. */
#pragma once

#include "binaries/stack_regions.h"
#include "profiler/files.h"
#include "results/stack_sums.h"

struct stack_tally {
	struct tally_key key;
	struct profile_tally sums;
	struct callers callers;
	bool lacks_callers; /* they did not fit in their table */
};

/* From sampling, of what the tally adds to a profile's value. */
double stack_tally_variance(const struct stack_tally *tally);

/* Fill in the first four fields. */
struct path_finder {
	struct binaries *binaries;
	const struct profile_files *files;
	const struct slot_layout *layout;
	struct region_calls *calls; /* see stack_regions_find */

	ARRAY(struct path_step) steps; /* the result */
	struct stack_hiding hiding;
	struct stack_regions found;
};

int path_finder_find(struct path_finder *finder, const struct stack_tally *tally);

/* Adds the tally to the path that was just found. */
int path_finder_add(const struct path_finder *finder, const struct stack_tally *tally,
		    struct stack_sums *sums);
void path_finder_free(struct path_finder *finder);

/* The slots that a source tells of, as a bit for each. `counters` are the sampled ones. */
uint64_t slots_of_source(const struct slot_layout *layout, enum stack_source source,
			 unsigned counters);

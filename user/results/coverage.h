/* Whether the probes have seen all of a region's calls in a process, and what they have missed. */
#pragma once

#include "results/results.h"

/* With more of its work or its calls unaccounted for, a figure is only a lower bound. */
static constexpr double MISSED_MOST = 0.15;

/* One aggregate of the deltas, while its rows are made. */
struct process_facts {
	const struct aggregate *totals;
	size_t row;			      /* an index into the snapshot's processes */
	const struct unprobed_time *unprobed; /* optional */
	uint64_t work_ns;
	bool is_exempt;	     /* the budget has sampled no region in it */
	bool has_goroutines; /* in a region */
};

const struct region_report *coverage_report(const struct result_inputs *inputs,
					    const struct region *region);

/* Whether the process may have run the region while that had no probes in it. */
bool coverage_ran_unprobed(const struct process_facts *process, const struct region *region);

bool coverage_runs_copy(const struct process_facts *process, const struct region *region);

/* Whether some of its code has no probes in any process; or its one call may be older than they. */
bool coverage_lacks_sites(const struct region *region);

/* Whether all of its totals come from stacks. With --split they cannot: no stack tells the key. */
static inline bool coverage_samples_goroutines(const struct request *request,
					       const struct region *region)
{
	return region->is_go && region->is_on_stacks && request->split_argument < 0;
}

/* Whether the budget has kept some of its calls from the probes. */
bool coverage_was_sampled(const struct result_inputs *inputs, const struct process_facts *process,
			  const struct region *region);
bool coverage_is_exact(const struct result_inputs *inputs, const struct process_facts *process,
		       const struct region *region);

/* Whether, wherever probes are, none of its calls can be running but those that they hold open. */
bool coverage_opens_every_call(const struct result_inputs *inputs, const struct region *region);

/*
 * The share of the process's work in which nothing counted the region's calls, not even windows.
 * It is 1 if that is not known.
 */
double coverage_uncounted(const struct result_inputs *inputs, const struct process_facts *process,
			  const struct region *region);

/* The share of the process's work in which no stacks were taken. */
double coverage_without_stacks(const struct result_inputs *inputs,
			       const struct process_facts *process);

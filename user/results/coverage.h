/* What can be said of a row's figures, when the budget or a late probe has hidden some calls. */
#pragma once

#include "results/results.h"

/* One aggregate of the deltas, while its rows are made. */
struct process_facts {
	const struct aggregate *totals;
	size_t row;			      /* an index into the snapshot's processes */
	const struct unprobed_time *unprobed; /* optional */
	uint64_t work_ns, elapsed_ns;
	bool hides_calls; /* some are not in its regions' figures, so `outside` is not known */
};

/* Whether the process may have run the region while that had no probes in it. */
bool coverage_ran_unprobed(const struct process_facts *process, const struct region *region);
const struct region_report *coverage_report(const struct result_inputs *inputs,
					    const struct region *region);
struct coverage coverage_find(const struct result_inputs *inputs,
			      const struct process_facts *process, const struct tally *tally,
			      uint64_t calls);

/* A call's self includes its children that were not observed: marks it, or makes it unknown. */
void coverage_judge_self(const struct result_inputs *inputs, const struct tally *tally,
			 size_t event_count, struct region_row *row);

/* What can be said of a row's figures, when the budget or a late probe has hidden some calls. */
#pragma once

#include "engine/collector.h"

/* One aggregate of the harvest, while its rows are made. */
struct subject {
	const struct aggregate *totals;
	size_t row; /* an index into the snapshot's processes */
	const struct gap *gap;
	uint64_t work_ns, elapsed_ns;
	bool hides_calls; /* some are not in its regions' figures, so `outside` is not known */
};

/* Whether the region's file ran unprobed during the gap, which may be NULL. */
bool coverage_gap_hides(const struct gap *gap, const struct region *region);
const struct sampling *coverage_sampling(const struct collector *collector, uint32_t region);
struct coverage coverage_find(const struct collector *collector, const struct subject *subject,
			      const struct tally *tally, uint64_t calls);

/* A call's self holds its children that were not observed: marks it, or makes it unknown. */
void coverage_judge_self(const struct collector *collector, const struct tally *tally,
			 const struct region *region, struct region_row *row);

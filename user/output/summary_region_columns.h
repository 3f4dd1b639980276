/* The figures of a sheet whose rows are regions. */
#pragma once

#include "model/call_tree.h"
#include "output/summary_parts.h"

/* Adds to a sheet that has its labels. With `explain`, a line names the events left out. */
void summary_region_columns(struct summary *summary, const struct call_node *nodes, size_t count,
			    bool explain);

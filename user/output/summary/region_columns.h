/* The figures of a table whose rows are regions. */
#pragma once

#include "model/call_tree.h"
#include "output/summary/parts.h"

enum detail {
	DETAIL_BRIEF,	  /* wall-time, and the events that the user named */
	DETAIL_FULL,	  /* every event that says something */
	DETAIL_EXPLAINED, /* and lines that name those left out */
};

/* Adds to a table that has its labels. */
void summary_region_columns(struct summary *summary, const struct call_node *nodes, size_t count,
			    enum detail detail);

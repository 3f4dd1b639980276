/* Column widths on a terminal, for the printed tables and for top. */
#pragma once

#include "output/document.h"

enum {
	TABLE_INDENT = 2 /* for each level of a cell's `indent` */
};

struct table_layout {
	const struct block *table;
	size_t gap;    /* before each column */
	size_t labels; /* how many columns are labels */
	size_t *widths;
};

/*
 * Makes each column wide enough for its title and cells, and at least `least_width`. The first
 * column of a group grows until the group's title fits. Returns 0 or -ENOMEM.
 */
int table_layout_measure(struct table_layout *layout, const struct block *table, size_t gap,
			 size_t least_width);
void table_layout_free(struct table_layout *layout);

/* The width of the columns [first, end), with the gap before each. */
size_t table_layout_span(const struct table_layout *layout, size_t first, size_t end);

/* The index after the last column that fits in `room`, starting at `first`. */
size_t table_layout_fit(const struct table_layout *layout, size_t first, size_t room);

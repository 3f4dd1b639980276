/* The user's sort order, filter and position, and the lines of the table model that they select. */
#pragma once

#include "top/table_model.h"

#define SORT_BY_NAME SIZE_MAX

enum page {
	PAGE_TABLE,
	PAGE_HELP,
	PAGE_DETAILS, /* of the selected entry, with its histogram */
	PAGE_REPORT,  /* the latest interval, as stat prints it */
};

/* A zeroed view is the tree, sorted by the first measure. */
struct view {
	enum page page;
	size_t sort; /* a measure, or SORT_BY_NAME */
	bool is_inverted, is_flat, is_paused;
	bool is_in_auto; /* the key has put one process in the place of the user's targets */
	bool is_typing;	 /* into the filter */
	char filter[64];

	ARRAY(struct table_entry *) lines;
	size_t cursor;
	uint64_t followed; /* the entry that the cursor stays on; 0 until the user moves it */

	/* Scrolling. Drawing keeps these within bounds. */
	size_t first_line, first_measure, first_page_line;
	bool scrolls_to_sort; /* its column is to be scrolled into sight */
};

/* Rebuilds the lines. Needed after any change to the table model or the view. */
int view_arrange(struct view *view, const struct table_model *model);

/* NULL if there are no lines. */
struct table_entry *view_selected(const struct view *view);
void view_move(struct view *view, long lines);
void view_free(struct view *view);

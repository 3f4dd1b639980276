/* Visiting the entries of a table, and deleting some on the way. */
#pragma once

enum visit {
	VISIT_KEEP,
	VISIT_DELETE
};

/* Returns an enum visit, or a negative errno, which ends the scan. */
typedef int table_visitor(void *context, const void *key, const void *value);

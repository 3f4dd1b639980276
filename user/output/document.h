/*
 * What a person reads, before it is laid out for a terminal, Markdown or HTML. All of its text
 * is printable. A zeroed document is empty; after a failure, adding to it does nothing.
 */
#pragma once

#include "base/array.h"

struct cell {
	char *text;
	double value; /* to sort by; NAN if there is none */
	unsigned indent;
};

struct column {
	char *group; /* optional: a title that neighbouring columns share */
	char *title;
	bool label; /* says what the row is; labels come first */
	ARRAY(struct cell) cells;
};

enum block_kind {
	BLOCK_TITLE,
	BLOCK_HEADING,
	BLOCK_LINE,
	BLOCK_ITEM,    /* of a list */
	BLOCK_COMMAND, /* to be typed; belongs to the item before it */
	BLOCK_TABLE,
	BLOCK_FOOTER,
	BLOCK_CHART,   /* only HTML draws it */
	BLOCK_PICTURE, /* the same; its text is SVG markup */
};

struct block {
	enum block_kind kind;
	char *text;
	bool is_folded;		      /* a heading whose blocks a page hides until it is opened */
	ARRAY(struct column) columns; /* of a table; all have as many cells */
	ARRAY(struct cell) bars;      /* of a chart */
	char *axis[2];		      /* what its two ends stand for */
};

struct document {
	ARRAY(struct block) blocks;
	bool failed; /* for want of memory */
	/* Which of the marks of units.h the cells use, for the legend. */
	bool has_errors, has_estimates, has_limits, has_bounds, has_unknowns;
};

#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

void document_add(struct document *document, enum block_kind kind, const char *format, ...)
	PRINTF(3);

/* Continues the text of the last block. */
void document_extend(struct document *document, const char *format, ...) PRINTF(2);

/* Folds the last block, a heading. */
void document_fold(struct document *document);

/* A table is filled column by column, each from the top. */
void document_table(struct document *document);
void document_label_column(struct document *document, const char *title);
void document_column(struct document *document, const char *group, const char *title);
void document_label(struct document *document, unsigned indent, const char *format, ...) PRINTF(3);
void document_cell(struct document *document, double value, const char *text);

/* After a BLOCK_CHART come its bars from the left, then its axis. A bar of NAN is unknown. */
void document_bar(struct document *document, double value, const char *format, ...) PRINTF(3);
void document_axis(struct document *document, const char *left, const char *right);

void document_free(struct document *document);

/* The index after the last column that shares a group with column `first`. */
size_t table_group_end(const struct block *table, size_t first);

static inline size_t table_rows(const struct block *table)
{
	return table->columns.count ? table->columns.items[0].cells.count : 0;
}

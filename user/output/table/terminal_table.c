#include "output/table/terminal_table.h"

#include "base/cleanup.h"
#include "base/numbers.h"
#include "output/table/layout.h"
#include "output/table/shorten.h"
#include "output/table/smartcols.h"
#include "output/text.h"

#include <string.h>
#include <sys/param.h>

enum {
	GAP = 2,

	NARROWEST_LABEL = 12,
};

/*
 * Narrows the label columns to the width that the figures leave. If the figures must wrap anyway,
 * labels get a fixed share, so that one long name does not take most of each block.
 */
static void narrow_labels(struct table_layout *layout, size_t width)
{
	size_t figures = table_layout_span(layout, layout->labels, layout->table->columns.count);
	size_t fair = layout->labels > 1 ? width / 2 : width / 4 + NARROWEST_LABEL;
	size_t room = GAP + (figures + fair < width ? width - figures : fair);

	while (table_layout_span(layout, 0, layout->labels) > room) {
		size_t *widest = layout->widths;

		for (size_t i = 1; i < layout->labels; i++)
			if (layout->widths[i] > *widest)
				widest = &layout->widths[i];
		if (*widest <= NARROWEST_LABEL)
			return;
		*widest = *widest > width ? width : *widest - 1;
	}
}

static char *fit_cell(struct footnotes *footnotes, const struct cell *cell, size_t width)
{
	size_t indent = cell->indent * TABLE_INDENT, number = footnotes->names.count;
	AUTO_FREE char *shorter = nullptr;
	char mark[32] = "";

	if (indent + text_width(cell->text) > width) {
		if (!lookup_find(&footnotes->numbers, cell->text, strlen(cell->text), &number) &&
		    (lookup_set(&footnotes->numbers, cell->text, strlen(cell->text), number) ||
		     ARRAY_ADD(&footnotes->names, cell->text)))
			return nullptr;
		snprintf(mark, sizeof(mark), " [%zu]", number + 1);
		if (indent + NARROWEST_LABEL > width)
			indent = excess(width, NARROWEST_LABEL);
		shorter = text_shorten(cell->text, width - indent - strlen(mark));
		if (!shorter)
			return nullptr;
	}
	return text_format("%*s%s%s", (int)indent, "", shorter ?: cell->text, mark);
}

/* libsmartcols has no titles that span columns. */
static void write_groups(FILE *stream, const struct table_layout *layout, size_t first, size_t end)
{
	size_t blank = table_layout_span(layout, 0, layout->labels) - GAP;
	bool any = false;

	for (size_t next; first < end; first = next) {
		const char *group = layout->table->columns.items[first].group;
		size_t width, spare;

		next = MIN(table_group_end(layout->table, first), end);
		width = table_layout_span(layout, first, next) - GAP;
		blank += GAP + (group ? 0 : width);
		if (!group)
			continue;
		spare = excess(width, text_width(group));
		fprintf(stream, "%*s%s", (int)(blank + (spare < 3 ? spare : 0)), "", group);
		for (size_t i = 0; spare >= 3 && i < spare; i++)
			putc(i ? '-' : ' ', stream);
		blank = 0;
		any = true;
	}
	if (any)
		putc('\n', stream);
}

/* The padded title holds the column at the width that the group titles assume. */
static bool add_column(struct libscols_table *table, const struct column *column, size_t width)
{
	int pad = (int)(width - text_width(column->title));
	AUTO_FREE char *title = text_format("%*s%s%*s", column->label ? 0 : pad, "", column->title,
					    column->label ? pad : 0, "");

	return title && scols_table_new_column(table, title, 0, column->label ? 0 : SCOLS_FL_RIGHT);
}

/* With the labels, and the columns [first, end). */
static int fill(struct libscols_table *table, const struct table_layout *layout, size_t first,
		size_t end, struct footnotes *footnotes)
{
	const struct column *columns = layout->table->columns.items;

	for (size_t i = 0; i < end; i++)
		if ((i < layout->labels || i >= first) &&
		    !add_column(table, &columns[i], layout->widths[i]))
			return -ENOMEM;
	for (size_t row = 0; row < table_rows(layout->table); row++) {
		struct libscols_line *line = scols_table_new_line(table, nullptr);

		for (size_t i = 0, position = 0; i < end; i++) {
			AUTO_FREE char *text = nullptr;

			if (i >= layout->labels && i < first)
				continue;
			text = fit_cell(footnotes, &columns[i].cells.items[row], layout->widths[i]);
			if (!line || !text || scols_line_set_data(line, position++, text))
				return -ENOMEM;
		}
	}
	return 0;
}

static int write_block(FILE *stream, const struct table_layout *layout, size_t first, size_t end,
		       struct footnotes *footnotes)
{
	AUTO_SCOLS *table = scols_new_table();
	AUTO_FREE char *text = nullptr;

	if (!table || scols_table_set_column_separator(table, "  "))
		return -ENOMEM;
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table, true);
	if (fill(table, layout, first, end, footnotes) || scols_print_table_to_string(table, &text))
		return -ENOMEM;
	write_groups(stream, layout, first, end);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		size_t length = strlen(line);

		while (length && line[length - 1] == ' ')
			length--;
		if (length)
			fprintf(stream, "%.*s\n", (int)length, line);
	}
	return 0;
}

/* Where the block that starts at `first` ends. A group is split only if it cannot fit alone. */
static size_t block_end(const struct table_layout *layout, size_t first, size_t width)
{
	size_t room = excess(width + GAP, table_layout_span(layout, 0, layout->labels));
	size_t limit = table_layout_fit(layout, first, room), end = first;

	while (end < limit && table_group_end(layout->table, end) <= limit)
		end = table_group_end(layout->table, end);
	if (end > first || end == layout->table->columns.count)
		return end;
	return MAX(limit, first + 1);
}

int terminal_table_write(FILE *stream, const struct block *table, size_t width,
			 struct footnotes *footnotes)
{
	CLEANUP(table_layout_free) struct table_layout layout = {};
	size_t first;
	int status = table_layout_measure(&layout, table, GAP, 0);

	if (status)
		return status;
	narrow_labels(&layout, width);
	first = layout.labels;
	do {
		size_t end = block_end(&layout, first, width);

		if (first > layout.labels)
			putc('\n', stream);
		status = write_block(stream, &layout, first, end, footnotes);
		first = end;
	} while (!status && first < table->columns.count);
	return status;
}

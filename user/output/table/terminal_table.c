#include "output/table/terminal_table.h"

#include "base/cleanup.h"
#include "output/table/shorten.h"

#include <libsmartcols.h>
#include <string.h>

enum {
	GAP = 2,
	INDENT = 2,
	NARROWEST_LABEL = 12,
};

struct layout {
	const struct block *sheet;
	const struct column *columns;
	size_t *widths; /* of each column */
	size_t labels;	/* how many columns are labels */
	struct footnotes *footnotes;
};

/* The width of the columns [first, end), with a gap before each. */
static size_t span(const struct layout *layout, size_t first, size_t end)
{
	size_t width = 0;

	while (first < end)
		width += GAP + layout->widths[first++];
	return width;
}

static void measure(struct layout *layout)
{
	size_t count = layout->sheet->columns.count;

	for (size_t i = 0; i < count; i++) {
		layout->labels += layout->columns[i].label;
		layout->widths[i] = text_width(layout->columns[i].title);
		ARRAY_EACH(cell, &layout->columns[i].cells) {
			size_t width = text_width(cell->text) + cell->indent * INDENT;

			if (width > layout->widths[i])
				layout->widths[i] = width;
		}
	}
	for (size_t i = layout->labels; i < count; i = sheet_group_end(layout->sheet, i)) {
		size_t needed = text_width(layout->columns[i].group ?: "") + GAP;
		size_t given = span(layout, i, sheet_group_end(layout->sheet, i));

		if (needed > given)
			layout->widths[i] += needed - given;
	}
}

/* Labels get what the figures leave. If those must wrap anyway, one long name must not rule. */
static void narrow_labels(struct layout *layout, size_t width)
{
	size_t figures = span(layout, layout->labels, layout->sheet->columns.count);
	size_t fair = layout->labels > 1 ? width / 2 : width / 4 + NARROWEST_LABEL;
	size_t room = GAP + (figures + fair < width ? width - figures : fair);

	while (span(layout, 0, layout->labels) > room) {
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
	size_t indent = cell->indent * INDENT, number = footnotes->names.count;
	AUTO_FREE char *shorter = nullptr;
	char mark[32] = "", *label;

	if (indent + text_width(cell->text) > width) {
		if (!lookup_find(&footnotes->numbers, cell->text, strlen(cell->text), &number) &&
		    (lookup_set(&footnotes->numbers, cell->text, strlen(cell->text), number) ||
		     ARRAY_ADD(&footnotes->names, cell->text)))
			return nullptr;
		snprintf(mark, sizeof(mark), " [%zu]", number + 1);
		if (indent + NARROWEST_LABEL > width)
			indent = width > NARROWEST_LABEL ? width - NARROWEST_LABEL : 0;
		shorter = text_shorten(cell->text, width - indent - strlen(mark));
		if (!shorter)
			return nullptr;
	}
	if (asprintf(&label, "%*s%s%s", (int)indent, "", shorter ?: cell->text, mark) < 0)
		return nullptr;
	return label;
}

/* libsmartcols has no titles that span columns. */
static void write_groups(FILE *stream, const struct layout *layout, size_t first, size_t end)
{
	size_t blank = span(layout, 0, layout->labels) - GAP;
	bool any = false;

	for (size_t next; first < end; first = next) {
		const char *group = layout->columns[first].group;
		size_t width, spare;

		next = sheet_group_end(layout->sheet, first) < end
			       ? sheet_group_end(layout->sheet, first)
			       : end;
		width = span(layout, first, next) - GAP;
		blank += GAP + (group ? 0 : width);
		if (!group)
			continue;
		spare = width > text_width(group) ? width - text_width(group) : 0;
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
	AUTO_FREE char *title = nullptr;

	if (asprintf(&title, "%*s%s%*s", column->label ? 0 : pad, "", column->title,
		     column->label ? pad : 0, "") < 0)
		title = nullptr;
	return title && scols_table_new_column(table, title, 0, column->label ? 0 : SCOLS_FL_RIGHT);
}

/* With the labels, and the columns [first, end). */
static int fill(struct libscols_table *table, const struct layout *layout, size_t first, size_t end)
{
	for (size_t i = 0; i < end; i++)
		if ((i < layout->labels || i >= first) &&
		    !add_column(table, &layout->columns[i], layout->widths[i]))
			return -ENOMEM;
	for (size_t row = 0; row < sheet_rows(layout->sheet); row++) {
		struct libscols_line *line = scols_table_new_line(table, nullptr);

		for (size_t i = 0, place = 0; i < end; i++) {
			AUTO_FREE char *text = nullptr;

			if (i >= layout->labels && i < first)
				continue;
			text = fit_cell(layout->footnotes, &layout->columns[i].cells.items[row],
					layout->widths[i]);
			if (!line || !text || scols_line_set_data(line, place++, text))
				return -ENOMEM;
		}
	}
	return 0;
}

static void cleanup_table(struct libscols_table **table)
{
	scols_unref_table(*table);
}

static int write_block(FILE *stream, const struct layout *layout, size_t first, size_t end)
{
	CLEANUP(cleanup_table) struct libscols_table *table = scols_new_table();
	AUTO_FREE char *text = nullptr;

	if (!table || scols_table_set_column_separator(table, "  "))
		return -ENOMEM;
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table, true);
	if (fill(table, layout, first, end) || scols_print_table_to_string(table, &text))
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
static size_t block_end(const struct layout *layout, size_t first, size_t width)
{
	size_t count = layout->sheet->columns.count, end = first;
	size_t labels = span(layout, 0, layout->labels) - GAP;

	while (end < count &&
	       labels + span(layout, first, sheet_group_end(layout->sheet, end)) <= width)
		end = sheet_group_end(layout->sheet, end);
	if (end > first || end == count)
		return end;
	for (end++; labels + span(layout, first, end + 1) <= width;)
		end++;
	return end;
}

int terminal_sheet_write(FILE *stream, const struct block *sheet, size_t width,
			 struct footnotes *footnotes)
{
	AUTO_FREE size_t *widths = calloc(sheet->columns.count + 1, sizeof(*widths));
	struct layout layout = {sheet, sheet->columns.items, widths, 0, footnotes};
	size_t first;
	int status;

	if (!widths)
		return -ENOMEM;
	measure(&layout);
	narrow_labels(&layout, width);
	first = layout.labels;
	do {
		size_t end = block_end(&layout, first, width);

		if (first > layout.labels)
			putc('\n', stream);
		status = write_block(stream, &layout, first, end);
		first = end;
	} while (!status && first < sheet->columns.count);
	return status;
}

#include "output/table/layout.h"

#include "base/numbers.h"
#include "output/table/shorten.h"

#include <sys/param.h>

static size_t column_width(const struct column *column, size_t least_width)
{
	size_t widest = MAX(text_width(column->title), least_width);

	ARRAY_EACH(cell, &column->cells) {
		size_t width = text_width(cell->text) + cell->indent * TABLE_INDENT;

		widest = MAX(widest, width);
	}
	return widest;
}

int table_layout_measure(struct table_layout *layout, const struct block *table, size_t gap,
			 size_t least_width)
{
	const struct column *columns = table->columns.items;
	size_t count = table->columns.count;

	*layout = (struct table_layout){table, gap, .widths = calloc(count + 1, sizeof(size_t))};
	if (!layout->widths)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		layout->labels += columns[i].label;
		layout->widths[i] = column_width(&columns[i], least_width);
	}
	for (size_t first = layout->labels, end; first < count; first = end) {
		end = table_group_end(table, first);
		layout->widths[first] += excess(gap + text_width(columns[first].group ?: ""),
						table_layout_span(layout, first, end));
	}
	return 0;
}

void table_layout_free(struct table_layout *layout)
{
	free(layout->widths);
}

size_t table_layout_span(const struct table_layout *layout, size_t first, size_t end)
{
	size_t width = 0;

	while (first < end)
		width += layout->gap + layout->widths[first++];
	return width;
}

size_t table_layout_fit(const struct table_layout *layout, size_t first, size_t room)
{
	size_t end = first;

	while (end < layout->table->columns.count &&
	       table_layout_span(layout, first, end + 1) <= room)
		end++;
	return end;
}

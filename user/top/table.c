#include "top/table.h"

#include "base/cleanup.h"
#include "output/table/layout.h"
#include "output/table/shorten.h"
#include "output/text.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
	GAP = 1,
	LEAST_CELL_WIDTH = 7,
	LEAST_LABEL_WIDTH = 23,
	LEAST_HISTORY = 8,
	WIDE_SCREEN = 100, /* columns */
};

struct table_view {
	const struct canvas *canvas;
	const struct view *view;
	const struct measure *measures;
	struct table_layout layout;
	size_t count, first, end; /* of the measures; [first, end) are on the screen */
	int label_width, history;
};

static int width_of(const struct table_view *table, size_t measure)
{
	return (int)table_layout_span(&table->layout, measure, measure + 1);
}

static int longest_label(const struct view *view)
{
	size_t longest = 0;

	ARRAY_EACH(line, &view->lines) {
		size_t width = text_width((*line)->label) + strlen("    ");

		if (view->is_flat)
			width += text_width((*line)->process->label);
		longest = MAX(longest, width);
	}
	return (int)MIN(longest, INT16_MAX);
}

static void lay_out(struct table_view *table, struct view *view)
{
	const struct table_layout *layout = &table->layout;
	size_t room;

	table->history = COLS < 60 ? 0 : MIN(MAX(COLS / 10, LEAST_HISTORY), HISTORY_LENGTH);
	table->label_width =
		MIN(MAX(LEAST_LABEL_WIDTH, MIN(longest_label(view), COLS / 3 - 3)), COLS / 2);
	room = MAX(COLS - table->label_width - table->history - 1, 0);
	if (view->scrolls_to_sort && view->sort != SORT_BY_NAME) {
		view->first_measure = MIN(view->first_measure, view->sort);
		while (view->first_measure < view->sort &&
		       table_layout_fit(layout, view->first_measure, room) <= view->sort)
			view->first_measure++;
	}
	view->scrolls_to_sort = false;
	while (view->first_measure &&
	       table_layout_fit(layout, view->first_measure - 1, room) == table->count)
		view->first_measure--;
	table->first = view->first_measure;
	table->end = table_layout_fit(layout, table->first, room);
}

static void put_right(const struct table_view *table, int y, int end, enum style style,
		      const char *text)
{
	canvas_put(table->canvas, y, MAX(end - canvas_width(table->canvas, text), 0), style, text);
}

static void draw_title(const struct table_view *table, int y, size_t measure, int x, int width,
		       const char *title)
{
	const struct view *view = table->view;
	bool is_sorted = measure == view->sort, is_name = measure == SORT_BY_NAME;
	const char *rising = table->canvas->has_unicode ? "\u25b3" : "^";
	const char *falling = table->canvas->has_unicode ? "\u25bd" : "v";
	enum style style = is_sorted ? STYLE_SORTED : STYLE_HEADER;
	char text[32];

	snprintf(text, sizeof(text), "%s%s",
		 !is_sorted			? ""
		 : view->is_inverted != is_name ? rising
						: falling,
		 title);
	canvas_fill(table->canvas, y, x, width, style);
	put_right(table, y, x + (is_name ? (int)text_width(text) : width), style, text);
}

static int draw_header(const struct table_view *table, int y, const char *labels)
{
	int x = table->label_width, group_x = x;

	canvas_fill(table->canvas, y, 0, COLS, STYLE_HEADER);
	canvas_fill(table->canvas, y + 1, 0, COLS, STYLE_HEADER);
	draw_title(table, y + 1, SORT_BY_NAME, 0, x, labels);
	for (size_t i = table->first; i < table->end; i++) {
		AUTO_FREE char *group = nullptr;

		draw_title(table, y + 1, i, x, width_of(table, i), table->measures[i].title);
		x += width_of(table, i);
		if (i + 1 < MIN(table->end, table_group_end(table->layout.table, i)))
			continue;
		group = text_shorten(table->measures[i].group, x - group_x - 1);
		if (!group)
			return -ENOMEM;
		put_right(table, y, x, STYLE_HEADER, group);
		group_x = x;
	}
	if (table->history)
		canvas_put(table->canvas, y + 1, x + 1, STYLE_HEADER, "history");
	if (table->first)
		put_right(table, y, table->label_width, STYLE_HEADER, "< more");
	if (table->end < table->count)
		put_right(table, y, COLS, STYLE_HEADER, table->history ? "more >" : ">");
	return 0;
}

static void draw_history(const struct table_view *table, int y, int x, enum style style,
			 const struct cell_history *cell)
{
	static const char *const BLOCKS[] = {"\u2581", "\u2582", "\u2583", "\u2584",
					     "\u2585", "\u2586", "\u2587"};
	static const char *const SIGNS[LENGTH(BLOCKS)] = {"_", ".", ":", "-", "=", "*", "#"};
	const float *history = cell->history + HISTORY_LENGTH - table->history;
	const int levels = LENGTH(BLOCKS);
	float peak = 0;

	for (int i = 0; i < table->history; i++)
		peak = fmaxf(peak, history[i]);
	for (int i = 0; i < table->history; i++)
		if (history[i] > 0)
			canvas_put(table->canvas, y, x + i, style,
				   (table->canvas->has_unicode ? BLOCKS : SIGNS)[lroundf(
					   history[i] / peak * (float)(levels - 1))]);
}

static int draw_label(const struct table_view *table, int y, enum style style,
		      const struct table_entry *entry)
{
	bool is_flat = table->view->is_flat;
	const char *lead = is_flat		  ? ""
			   : entry->process	  ? "    "
			   : !entry->region_count ? "  "
			   : entry->is_folded	  ? "+ "
						  : "- ";
	AUTO_FREE char *whole = text_format("%s%s%s", entry->label, is_flat ? " in " : "",
					    is_flat ? entry->process->label : "");
	AUTO_FREE char *label =
		whole ? text_shorten(whole, MAX(table->label_width - (int)strlen(lead), 3))
		      : nullptr;

	if (!label)
		return -ENOMEM;
	canvas_put(table->canvas, y, canvas_put(table->canvas, y, 0, style, lead), style, label);
	return 0;
}

static int draw_line(const struct table_view *table, int y, const struct table_entry *entry,
		     bool is_selected)
{
	enum style style = is_selected		 ? STYLE_SELECTED
			   : entry->region_count ? STYLE_STRONG
						 : STYLE_PLAIN;
	size_t sort = table->view->sort;
	int x = table->label_width, status;

	canvas_fill(table->canvas, y, 0, COLS, style);
	status = draw_label(table, y, style, entry);
	for (size_t i = table->first; i < table->end; i++) {
		struct measure_value value = COLS < WIDE_SCREEN ? measure_brief(entry->cells[i].now)
								: entry->cells[i].now;

		x += width_of(table, i);
		put_right(table, y, x, is_selected || value.figure.value ? style : STYLE_FAINT,
			  measure_text(&table->measures[i], value).text);
	}
	draw_history(table, y, x + 1, is_selected ? style : STYLE_HISTORY,
		     &entry->cells[sort == SORT_BY_NAME ? 0 : sort]);
	return status;
}

int table_draw(const struct canvas *canvas, struct view *view, const struct table_model *model,
	       int top, int bottom)
{
	struct table_view table = {.canvas = canvas,
				   .view = view,
				   .measures = model->measures.list.items,
				   .count = model->measures.list.count};
	size_t room = MAX(bottom - top - TABLE_HEADER_LINES, 1), count = view->lines.count;
	CLEANUP(document_free) struct document titles = {};
	int status;

	/* Only the titles are measured, so that columns do not move as the figures change. */
	document_table(&titles);
	ARRAY_EACH(measure, &model->measures.list)
		document_column(&titles, measure->group, measure->title);
	if (titles.failed ||
	    table_layout_measure(&table.layout, titles.blocks.items, GAP, LEAST_CELL_WIDTH))
		return -ENOMEM;
	for (size_t i = 0; i < table.count; i++) {
		size_t width = COLS < WIDE_SCREEN ? table.measures[i].brief_width
						  : table.measures[i].width;

		table.layout.widths[i] = MAX(table.layout.widths[i], width + !canvas->has_unicode);
	}
	lay_out(&table, view);
	status = draw_header(&table, top,
			     view->is_flat ? "region" : grouping_words[model->latest.by]);
	view->first_line =
		MIN(view->first_line, MIN(view->cursor, count > room ? count - room : 0));
	if (view->cursor >= view->first_line + room)
		view->first_line = view->cursor - room + 1;
	for (size_t row = 0; !status && row < room && view->first_line + row < count; row++)
		status = draw_line(&table, top + TABLE_HEADER_LINES + (int)row,
				   view->lines.items[view->first_line + row],
				   view->first_line + row == view->cursor);
	table_layout_free(&table.layout);
	return status;
}

#include "top/screen.h"

#include "base/cleanup.h"
#include "output/text.h"
#include "output/words.h"
#include "top/pages.h"
#include "top/table.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
	STATUS_LINES = 3
};

/* A line that is drawn from left to right. */
struct line_cursor {
	const struct canvas *canvas;
	int y, x;
	bool failed;
};

__attribute__((format(printf, 3, 4))) static void
write_text(struct line_cursor *cursor, enum style style, const char *format, ...)
{
	AUTO_FREE char *text = nullptr;
	va_list arguments;

	va_start(arguments, format);
	text = text_vprintable(format, arguments);
	va_end(arguments);
	cursor->failed |= !text;
	if (text)
		cursor->x = canvas_put(cursor->canvas, cursor->y, cursor->x, style, text);
}

static void next_line(struct line_cursor *cursor)
{
	cursor->y++;
	cursor->x = 0;
}

static void write_title(struct line_cursor *cursor, const struct view *view,
			const struct table_model *model)
{
	const struct snapshot *latest = &model->latest;

	write_text(cursor, STYLE_STRONG, "regionstat top  ");
	if (view->is_paused)
		write_text(cursor, STYLE_ALARM, "PAUSED  ");
	if (!model->intervals)
		return;
	write_text(cursor, STYLE_PLAIN, "%s to %.8s", units_ns(latest->elapsed_ns).text,
		   units_time_of_day(latest->started_unix_ns + latest->elapsed_ns).text);
	if (latest->by != BY_REGION)
		write_text(cursor, STYLE_PLAIN, ", %zu %s", latest->processes.count,
			   task_noun(latest->by, latest->processes.count));
	if (model->has_regions)
		write_text(cursor, STYLE_PLAIN, ", %" PRIu64 " region%s probed",
			   latest->regions_probed, plural(latest->regions_probed));
	write_text(cursor, STYLE_PLAIN, " on %s", latest->host ?: "this host");
}

static void write_overhead(struct line_cursor *cursor, const struct overhead *overhead)
{
	double base_ns = (double)overhead->base_ns, spent = overhead_share(overhead);

	if (!overhead->base_ns)
		return;
	write_text(cursor,
		   overhead->budget && spent > overhead->budget ? STYLE_ALARM : STYLE_STRONG,
		   "Overhead %s", units_percent((struct figure){.value = spent}).text);
	if (overhead->budget)
		write_text(cursor, STYLE_PLAIN, ", budget %g%%", overhead->budget * 100);
	else
		write_text(cursor, STYLE_PLAIN, ", no budget");
	write_text(
		cursor, STYLE_PLAIN, " (probes %s, hooks %s, tool %s)",
		units_percent((struct figure){.value = (double)overhead->probes_ns / base_ns}).text,
		units_percent((struct figure){.value = (double)overhead->hooks_ns / base_ns}).text,
		units_percent((struct figure){.value = (double)overhead->tool_ns / base_ns}).text);
}

static void write_warnings(struct line_cursor *cursor, const struct table_model *model,
			   const char *message)
{
	size_t notes = model->latest.notes.count + model->latest.remarks.count;

	ARRAY_EACH(event, &model->latest.events)
		notes += event->asked && event->reason;
	if (model->lost)
		write_text(cursor, STYLE_ALARM, "LOST %" PRIu64 " so far  ", model->lost);
	if (notes)
		write_text(cursor, STYLE_PLAIN, "%zu note%s: press r  ", notes, plural(notes));
	if (message)
		write_text(cursor, STYLE_PLAIN, "%.*s", (int)strcspn(message, "\n"), message);
}

static void write_keys(struct line_cursor *cursor, const struct view *view)
{
	const char *const in_table[][2] = {
		{"F1", "Help"},
		{"F2", "Report"},
		{"F4", view->filter[0] ? "FILTER" : "Filter"},
		{"F5", view->is_flat ? "Tree" : "List"},
		{"F6", "Sort"},
		{"F7", view->is_in_auto ? "Back" : "Auto"},
		{"Enter", "More"},
		{"Z", "Pause"},
		{"F10", "Quit"},
		{nullptr},
	};
	static const char *const in_page[][2] = {{"Esc", "Back"}, {"Up Down", "Scroll"}, {nullptr}};
	static const char *const in_filter[][2] = {{"Enter", "Done"}, {"Esc", "Clear"}, {nullptr}};
	const char *const(*key)[2] = view->is_typing		? in_filter
				     : view->page == PAGE_TABLE ? in_table
								: in_page;

	canvas_fill(cursor->canvas, cursor->y, 0, COLS, STYLE_SELECTED);
	for (; (*key)[0]; key++) {
		write_text(cursor, STYLE_PLAIN, "%s", (*key)[0]);
		write_text(cursor, STYLE_SELECTED, " %s ", (*key)[1]);
	}
	if (view->is_typing)
		write_text(cursor, STYLE_PLAIN, " Filter: %s_", view->filter);
}

static int draw_page(const struct canvas *canvas, struct view *view, struct table_model *model)
{
	AUTO_FREE char *text = page_text(view, model, COLS, canvas->has_unicode);
	size_t room = MAX(LINES - STATUS_LINES - 1, 0), count = 0;
	char *rest = text;

	if (!text)
		return -ENOMEM;
	for (const char *at = text; *at; at++)
		count += *at == '\n';
	view->first_page_line = MIN(view->first_page_line, count > room ? count - room : 0);
	for (size_t i = 0; i < count && i < view->first_page_line + room; i++) {
		const char *line = strsep(&rest, "\n");

		if (i >= view->first_page_line)
			canvas_put(canvas, STATUS_LINES + (int)(i - view->first_page_line), 0,
				   STYLE_PLAIN, line);
	}
	return 0;
}

static const char *why_empty(const struct view *view, const struct table_model *model)
{
	if (!model->intervals)
		return "Measuring...";
	if (view->filter[0])
		return "Nothing matches the filter. Esc clears it.";
	return view->is_flat ? "No region has been called yet."
			     : "No process of the target is running.";
}

int screen_draw(const struct canvas *canvas, struct view *view, struct table_model *model,
		const char *message)
{
	struct line_cursor cursor = {.canvas = canvas};
	int status = 0;

	erase();
	write_title(&cursor, view, model);
	next_line(&cursor);
	write_overhead(&cursor, &model->latest.overhead);
	next_line(&cursor);
	write_warnings(&cursor, model, message);
	if (view->page != PAGE_TABLE)
		status = draw_page(canvas, view, model);
	else if (model->intervals)
		status = table_draw(canvas, view, model, STATUS_LINES, LINES - 1);
	if (view->page == PAGE_TABLE && !view->lines.count)
		canvas_put(canvas, STATUS_LINES + TABLE_HEADER_LINES, 2, STYLE_PLAIN,
			   why_empty(view, model));
	cursor.y = LINES - 1;
	cursor.x = 0;
	write_keys(&cursor, view);
	refresh();
	return cursor.failed ? -ENOMEM : status;
}

long screen_page_lines(void)
{
	return MAX(LINES - STATUS_LINES - TABLE_HEADER_LINES - 1, 1);
}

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
struct pen {
	const struct canvas *canvas;
	int y, x;
	bool failed;
};

__attribute__((format(printf, 3, 4))) static void write_on(struct pen *pen, enum style style,
							   const char *format, ...)
{
	AUTO_FREE char *text = nullptr;
	va_list arguments;

	va_start(arguments, format);
	text = text_vprintable(format, arguments);
	va_end(arguments);
	pen->failed |= !text;
	if (text)
		pen->x = canvas_put(pen->canvas, pen->y, pen->x, style, text);
}

static void next_line(struct pen *pen)
{
	pen->y++;
	pen->x = 0;
}

static void write_title(struct pen *pen, const struct view *view, const struct board *board)
{
	const struct snapshot *latest = &board->latest;

	write_on(pen, STYLE_STRONG, "regionstat top  ");
	if (view->is_paused)
		write_on(pen, STYLE_ALARM, "PAUSED  ");
	if (!board->intervals)
		return;
	write_on(pen, STYLE_PLAIN, "%s to %.8s", units_ns(latest->elapsed_ns).text,
		 units_time_of_day(latest->started_unix_ns + latest->elapsed_ns).text);
	if (latest->by != BY_REGION)
		write_on(pen, STYLE_PLAIN, ", %zu %s", latest->processes.count,
			 task_noun(latest->by, latest->processes.count));
	if (board->has_regions)
		write_on(pen, STYLE_PLAIN, ", %" PRIu64 " region%s probed", latest->regions_probed,
			 plural(latest->regions_probed));
	write_on(pen, STYLE_PLAIN, " on %s", latest->host ?: "this host");
}

static void write_overhead(struct pen *pen, const struct overhead *overhead)
{
	double base_ns = (double)overhead->base_ns, spent = overhead_share(overhead);

	if (!overhead->base_ns)
		return;
	write_on(pen, overhead->budget && spent > overhead->budget ? STYLE_ALARM : STYLE_STRONG,
		 "Overhead %s", units_percent((struct figure){.value = spent}).text);
	if (overhead->budget)
		write_on(pen, STYLE_PLAIN, ", budget %g%%", overhead->budget * 100);
	else
		write_on(pen, STYLE_PLAIN, ", no budget");
	write_on(
		pen, STYLE_PLAIN, " (probes %s, hooks %s, tool %s)",
		units_percent((struct figure){.value = (double)overhead->probes_ns / base_ns}).text,
		units_percent((struct figure){.value = (double)overhead->hooks_ns / base_ns}).text,
		units_percent((struct figure){.value = (double)overhead->tool_ns / base_ns}).text);
}

static void write_news(struct pen *pen, const struct board *board, const char *message)
{
	size_t notes = board->latest.notes.count + board->latest.remarks.count;

	ARRAY_EACH(event, &board->latest.events)
		notes += event->asked && event->reason;
	if (board->lost)
		write_on(pen, STYLE_ALARM, "LOST %" PRIu64 " so far  ", board->lost);
	if (notes)
		write_on(pen, STYLE_PLAIN, "%zu note%s: press r  ", notes, plural(notes));
	if (message)
		write_on(pen, STYLE_PLAIN, "%.*s", (int)strcspn(message, "\n"), message);
}

static void write_keys(struct pen *pen, const struct view *view)
{
	const char *const in_table[][2] = {
		{"F1", "Help"},
		{"F2", "Report"},
		{"F4", view->filter[0] ? "FILTER" : "Filter"},
		{"F5", view->is_flat ? "Tree" : "List"},
		{"F6", "Sort"},
		{"Enter", "Histogram"},
		{"Z", "Pause"},
		{"F10", "Quit"},
		{nullptr},
	};
	static const char *const in_page[][2] = {{"Esc", "Back"}, {"Up Down", "Scroll"}, {nullptr}};
	static const char *const in_filter[][2] = {{"Enter", "Done"}, {"Esc", "Clear"}, {nullptr}};
	const char *const(*key)[2] = view->is_typing		? in_filter
				     : view->page == PAGE_TABLE ? in_table
								: in_page;

	canvas_fill(pen->canvas, pen->y, 0, COLS, STYLE_SELECTED);
	for (; (*key)[0]; key++) {
		write_on(pen, STYLE_PLAIN, "%s", (*key)[0]);
		write_on(pen, STYLE_SELECTED, " %s ", (*key)[1]);
	}
	if (view->is_typing)
		write_on(pen, STYLE_PLAIN, " Filter: %s_", view->filter);
}

static int draw_page(const struct canvas *canvas, struct view *view, struct board *board)
{
	AUTO_FREE char *text = page_text(view, board, COLS, canvas->has_unicode);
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

static const char *why_empty(const struct view *view, const struct board *board)
{
	if (!board->intervals)
		return "Measuring...";
	if (view->filter[0])
		return "Nothing matches the filter. Esc clears it.";
	return view->is_flat ? "No region has been called yet."
			     : "No process of the target is running.";
}

int screen_draw(const struct canvas *canvas, struct view *view, struct board *board,
		const char *message)
{
	struct pen pen = {.canvas = canvas};
	int status = 0;

	erase();
	write_title(&pen, view, board);
	next_line(&pen);
	write_overhead(&pen, &board->latest.overhead);
	next_line(&pen);
	write_news(&pen, board, message);
	if (view->page != PAGE_TABLE)
		status = draw_page(canvas, view, board);
	else if (board->intervals)
		status = table_draw(canvas, view, board, STATUS_LINES, LINES - 1);
	if (view->page == PAGE_TABLE && !view->lines.count)
		canvas_put(canvas, STATUS_LINES + TABLE_HEADER_LINES, 2, STYLE_PLAIN,
			   why_empty(view, board));
	pen.y = LINES - 1;
	pen.x = 0;
	write_keys(&pen, view);
	refresh();
	return pen.failed ? -ENOMEM : status;
}

long screen_page_lines(void)
{
	return MAX(LINES - STATUS_LINES - TABLE_HEADER_LINES - 1, 1);
}

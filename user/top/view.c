#include "top/view.h"

#include <math.h>
#include <string.h>

static bool matches(const struct view *view, const struct entry *entry)
{
	return strcasestr(entry->label, view->filter);
}

/* What has no figure comes last. */
static double weight_of(const struct view *view, const struct entry *entry)
{
	const struct reading *reading =
		view->sort == SORT_BY_NAME ? nullptr : &entry->tracks[view->sort].now;

	if (!reading || !reading->applies || isnan(reading->figure.value))
		return -INFINITY;
	return view->is_inverted ? -reading->figure.value : reading->figure.value;
}

static int compare_entries(const struct view *view, const struct entry *a, const struct entry *b)
{
	int order = strverscmp(a->label, b->label) ?: COMPARE(a->id, b->id);

	return view->sort == SORT_BY_NAME && view->is_inverted ? -order : order;
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
	const struct entry *a_process = a->process ?: a;
	const struct entry *b_process = b->process ?: b;
	const struct view *view = context;

	if (!view->is_flat && a_process != b_process)
		return COMPARE(b_process->weight, a_process->weight)
			?: COMPARE(!a_process->region_count, !b_process->region_count)
			?: compare_entries(view, a_process, b_process);
	return COMPARE(a != a_process, b != b_process)
		?: COMPARE(b->weight, a->weight)
		?: compare_entries(view, a, b);
}

/* A process stands for its regions: it shows if one of them does, and may sort by their best. */
static void weigh_processes(const struct view *view, const struct board *board)
{
	ARRAY_EACH(each, &board->entries) {
		struct entry *entry = *each, *process = entry->process;

		entry->is_wanted = matches(view, entry) || (process && matches(view, process));
		entry->weight = weight_of(view, entry);
		if (!process || !entry->is_wanted)
			continue;
		process->is_wanted = true;
		if (weight_of(view, process) == -INFINITY)
			process->weight = fmax(process->weight, entry->weight);
	}
}

static void place_cursor(struct view *view)
{
	ARRAY_EACH(line, &view->lines) {
		if ((*line)->id == view->followed) {
			view->cursor = line - view->lines.items;
			return;
		}
	}
	if (view->page == PAGE_DETAILS)
		view->page = PAGE_TABLE;
	if (view->cursor >= view->lines.count)
		view->cursor = view->lines.count ? view->lines.count - 1 : 0;
}

int view_arrange(struct view *view, const struct board *board)
{
	view->lines.count = 0;
	weigh_processes(view, board);
	ARRAY_EACH(each, &board->entries) {
		struct entry *entry = *each, *process = entry->process;
		bool is_hidden = view->is_flat ? !process : process && process->is_folded;

		if (entry->is_wanted && !is_hidden && ARRAY_ADD(&view->lines, entry))
			return -ENOMEM;
	}
	if (view->lines.count)
		qsort_r(view->lines.items, view->lines.count, sizeof(struct entry *), compare_lines,
			view);
	place_cursor(view);
	return 0;
}

struct entry *view_selected(const struct view *view)
{
	return view->lines.count ? view->lines.items[view->cursor] : nullptr;
}

void view_move(struct view *view, long lines)
{
	long last = (long)view->lines.count - 1, cursor = (long)view->cursor + lines;

	if (last < 0)
		return;
	view->cursor = cursor < 0 ? 0 : cursor > last ? last : cursor;
	view->followed = view_selected(view)->id;
}

void view_free(struct view *view)
{
	ARRAY_FREE(&view->lines);
}

#include "top/view.h"

#include <math.h>
#include <string.h>

static bool matches(const struct view *view, const struct table_entry *entry)
{
	return strcasestr(entry->label, view->filter);
}

/* What has no figure comes last. */
static double sort_value_of(const struct view *view, const struct table_entry *entry)
{
	const struct measure_value *value =
		view->sort == SORT_BY_NAME ? nullptr : &entry->cells[view->sort].now;

	if (!value || !value->applies || isnan(value->figure.value))
		return -INFINITY;
	return view->is_inverted ? -value->figure.value : value->figure.value;
}

static int compare_entries(const struct view *view, const struct table_entry *a,
			   const struct table_entry *b)
{
	int order = strverscmp(a->label, b->label) ?: COMPARE(a->id, b->id);

	return view->sort == SORT_BY_NAME && view->is_inverted ? -order : order;
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct table_entry *a = *(struct table_entry *const *)left,
				 *b = *(struct table_entry *const *)right;
	const struct table_entry *a_process = a->process ?: a;
	const struct table_entry *b_process = b->process ?: b;
	const struct view *view = context;

	if (!view->is_flat && a_process != b_process)
		return COMPARE(b_process->sort_value, a_process->sort_value)
			?: COMPARE(!a_process->region_count, !b_process->region_count)
			?: compare_entries(view, a_process, b_process);
	return COMPARE(a != a_process, b != b_process)
		?: COMPARE(b->sort_value, a->sort_value)
		?: compare_entries(view, a, b);
}

/*
 * A process passes the filter if one of its regions does. If it has no value in the sorted column,
 * it takes the highest of its regions'.
 */
static void filter_and_rank(const struct view *view, const struct table_model *model)
{
	ARRAY_EACH(each, &model->entries) {
		struct table_entry *entry = *each, *process = entry->process;

		entry->passes_filter = matches(view, entry) || (process && matches(view, process));
		entry->sort_value = sort_value_of(view, entry);
		if (!process || !entry->passes_filter)
			continue;
		process->passes_filter = true;
		if (sort_value_of(view, process) == -INFINITY)
			process->sort_value = fmax(process->sort_value, entry->sort_value);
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

int view_arrange(struct view *view, const struct table_model *model)
{
	view->lines.count = 0;
	filter_and_rank(view, model);
	ARRAY_EACH(each, &model->entries) {
		struct table_entry *entry = *each, *process = entry->process;
		bool is_hidden = view->is_flat ? !process : process && process->is_folded;

		if (entry->passes_filter && !is_hidden && ARRAY_ADD(&view->lines, entry))
			return -ENOMEM;
	}
	if (view->lines.count)
		qsort_r(view->lines.items, view->lines.count, sizeof(struct table_entry *),
			compare_lines, view);
	place_cursor(view);
	return 0;
}

struct table_entry *view_selected(const struct view *view)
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

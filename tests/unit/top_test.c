#include "sample.h"
#include "top/keys.h"

#include <math.h>
#include <string.h>

#define AUTO_BOARD CLEANUP(table_model_free) struct table_model
#define AUTO_VIEW CLEANUP(view_free) struct view

static void update(struct table_model *model, struct view *view, struct snapshot *snapshot)
{
	assert_int_equal(table_model_update(model, snapshot), 0);
	assert_int_equal(view_arrange(view, model), 0);
}

static void press(struct table_model *model, struct view *view, const char *keys)
{
	for (; *keys; keys++) {
		keys_press(view, model, *keys, 10);
		assert_int_equal(view_arrange(view, model), 0);
	}
}

static void assert_lines(const struct view *view, const char *expected)
{
	char text[256] = "", *end = text;

	ARRAY_EACH(line, &view->lines)
		end = stpcpy(stpcpy(end, (*line)->label), ",");
	assert_string_equal(text, expected);
}

static struct figure figure_at(const struct table_model *model, const struct table_entry *entry,
			       const char *name)
{
	return entry->cells[measures_find(&model->measures, name)].now.figure;
}

static struct snapshot two_processes(void)
{
	struct snapshot snapshot = sample_empty();

	sample_process(&snapshot, 1, "a", 100);
	sample_process(&snapshot, 2, "b", 300);
	sample_region(&snapshot, 1, "often", 50, 10, 0);
	sample_region(&snapshot, 1, "slow", 2, 9000, 8);
	sample_region(&snapshot, 2, "often", 10, 10, 0);
	return snapshot;
}

static void regions_stay_under_their_process_in_every_order(void **state)
{
	struct snapshot snapshot = two_processes();
	AUTO_BOARD model = {.has_regions = true};
	AUTO_VIEW view = {};

	(void)state;
	update(&model, &view, &snapshot);
	press(&model, &view, "M");
	assert_lines(&view, "b 2,often,a 1,slow,often,");
	assert_float_equal(figure_at(&model, view_selected(&view), "minor-faults").value, 150, 0);
	press(&model, &view, "C");
	assert_lines(&view, "a 1,often,slow,b 2,often,");
	press(&model, &view, "/SLO\n");
	assert_lines(&view, "a 1,slow,");
	press(&model, &view, "\x1b*");
	assert_lines(&view, "a 1,b 2,");
	press(&model, &view, "tT");
	assert_lines(&view, "slow,often,often,");
}

static void an_idle_region_is_zero_only_if_it_was_watched(void **state)
{
	struct snapshot snapshot = two_processes();
	AUTO_BOARD model = {.has_regions = true};
	AUTO_VIEW view = {.sort = SORT_BY_NAME};

	(void)state;
	sample_estimate(&snapshot, snapshot.regions.items, 4, 0.1F);
	update(&model, &view, &snapshot);
	assert_float_equal(figure_at(&model, view.lines.items[1], "calls").value, 100, 0);
	assert_float_equal(figure_at(&model, view.lines.items[1], "calls").noise, 10, 1e-3);
	snapshot = sample_empty();
	sample_process(&snapshot, 1, "a", 0);
	update(&model, &view, &snapshot);
	assert_lines(&view, "a 1,often,slow,");
	assert_true(isnan(figure_at(&model, view.lines.items[1], "calls").value));
	assert_true(figure_at(&model, view.lines.items[2], "calls").value == 0);
	assert_int_equal(
		histogram_calls(&view.lines.items[1]->so_far.sum.regions.items->estimated.latency),
		200);
}

static void the_cursor_follows_its_line_and_the_dead_are_forgotten(void **state)
{
	AUTO_BOARD model = {.has_regions = true};
	AUTO_VIEW view = {};

	(void)state;
	for (pid_t pid = 2; pid < 400; pid++) {
		struct snapshot snapshot = sample_empty();

		sample_process(&snapshot, pid, "brief", 0)->total[CPU].value =
			pid % 2 * 2000000000UL;
		sample_region(&snapshot, pid, "f", 1, 1, 0);
		sample_process(&snapshot, 1, "stays", 0);
		if (pid == 2)
			sample_region(&snapshot, 1, "once", 1, 1, 0);
		update(&model, &view, &snapshot);
		view_move(&view, 0);
		assert_string_equal(view_selected(&view)->label, "stays 1");
	}
	assert_lines(&view, "brief 399,f,stays 1,");
	assert_int_equal(model.entries.count, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(regions_stay_under_their_process_in_every_order),
		cmocka_unit_test(an_idle_region_is_zero_only_if_it_was_watched),
		cmocka_unit_test(the_cursor_follows_its_line_and_the_dead_are_forgotten),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

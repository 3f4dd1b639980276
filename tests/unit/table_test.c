#include "output/table/shorten.h"
#include "output/units.h"
#include "sample.h"

#include <locale.h>
#include <string.h>

#define LONG_NAME                                                                                  \
	"store::Table<std::map<int, std::vector<char> >, std::less<int> >::insert(std::string const&, int)"

static struct snapshot one_process(void)
{
	struct snapshot snapshot = sample_empty();

	sample_process(&snapshot, 812, "redis-server", 88043);
	return snapshot;
}

static void numbers_have_human_units(void **state)
{
	static const struct {
		struct figure figure;
		enum unit unit;
		const char *text;
	} cases[] = {
		{{.value = 0.0262}, UNIT_COUNT, "0.026"},
		{{.value = 0.0000031}, UNIT_COUNT, "3.1e-06"},
		{{.value = 88043}, UNIT_COUNT, "88043"},
		{{.value = 12345678}, UNIT_COUNT, "12.3M"},
		{{88043, .estimated = true}, UNIT_COUNT, "~88.0k"},
		{{40, .at_least = true}, UNIT_COUNT, ">=40"},
		{{40, .at_least = true, .noise = 10}, UNIT_COUNT, ">=30"},
		{{40, .at_least = true, .bias = 50}, UNIT_NS, "?"},
		{{512000, true, .noise = 92000}, UNIT_COUNT, "512k±18%"},
		{{1234, .noise = 37, .bias = 49}, UNIT_NS, "1.23us±5%"},
		{{1234, .bias = 310}, UNIT_NS, "1.2us±25%"},
		{{1234, .bias = 12}, UNIT_NS, "1.23us"},
		{{1234, true, .noise = 12}, UNIT_NS, "~1.23us"},
		{{1900, true, .noise = 2000}, UNIT_NS, "1.9us±2.0us"},
		{{161000, true, .noise = 198000}, UNIT_COUNT, "161k±198k"},
		{{1, true, .noise = 39}, UNIT_NS, "<40ns"},
		{{0, .bias = 40}, UNIT_NS, "<40ns"},
		{{30, .bias = 40}, UNIT_NS, "<70ns"},
		{{.value = 1850}, UNIT_NS, "1.85us"},
		{{.value = 999999}, UNIT_NS, "1.00ms"},
		{{.value = 7200e9}, UNIT_NS, "7200s"},
		{{.value = 196 << 20}, UNIT_BYTES, "196MiB"},
	};

	(void)state;
	for (size_t i = 0; i < LENGTH(cases); i++)
		assert_string_equal(units_amount(cases[i].figure, cases[i].unit).text,
				    cases[i].text);
	assert_string_equal(units_percent((struct figure){.value = 0.99999}).text, "99.9%");
	assert_string_equal(units_percent((struct figure){0.075, .noise = 0.008}).text, "7.5±0.8%");
}

static void shows_totals_and_fractions_and_names_what_it_drops(void **state)
{
	AUTO_SNAPSHOT snapshot = one_process();
	AUTO_FREE char *text = nullptr;

	(void)state;
	sample_region(&snapshot, 812, "setCommand", 1000, 1850, 26);
	snapshot.regions_probed = 200;
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, "setCommand 1000 1.85ms 1.85us 1.85us 1.85us 1.85us 26 0.026\n");
	assert_has(text, "Zero in every row: major-faults, read-bytes\n");
	assert_has(text, "cpu-time = wall-time");
	assert_has(text, "199 more regions were never called");
	assert_has(text, "cpu-time 1.00s 50.0% CPU 1.00ms\n");
	assert_has(text, "Not available here: cycles\n");
	assert_lacks(text, "coverage");
	assert_lacks(text, "self");
}

static void folds_a_part_that_equals_its_whole_and_no_other_count(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	size_t first = snapshot.events.count;
	AUTO_FREE char *text = nullptr;
	struct region_row *row;

	sample_event(&snapshot, "voluntary-switches", UNIT_COUNT);
	sample_event(&snapshot, "page-faults:u", UNIT_COUNT);
	sample_process(&snapshot, 812, "app", 3);
	row = sample_region(&snapshot, 812, "f", 1000, 1850, 3);
	for (size_t event = first; event < snapshot.events.count; event++)
		row->total[event].value = row->self[event].value = 3;
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, "page-faults:u = minor-faults");
	assert_lacks(text, "voluntary-switches =");
}

static void keeps_the_events_that_were_named(void **state)
{
	AUTO_SNAPSHOT snapshot = one_process();
	AUTO_FREE char *text = nullptr;

	(void)state;
	snapshot.events.items[MAJOR].asked = snapshot.events.items[CYCLES].asked = true;
	sample_region(&snapshot, 812, "f", 1, 1, 1);
	text = sample_render(&snapshot, nullptr, "read-bytes", 80);
	assert_lacks(text, "Zero in every row");
	assert_true(strstr(text, "read-bytes") < strstr(text, "wall-time"));
	assert_has(text, "cycles is unavailable: no PMU");
}

static void marks_estimates_bounds_and_unknowns(void **state)
{
	AUTO_SNAPSHOT snapshot = one_process();
	AUTO_FREE char *text = nullptr;
	struct region_row *row;

	(void)state;
	sample_estimate(&snapshot, sample_region(&snapshot, 812, "hot", 10, 100, 5), 10, 0.1F);
	sample_bounds(&snapshot, sample_region(&snapshot, 812, "late", 7, 10, 0));
	row = sample_region(&snapshot, 812, "tiny", 2, 0, 0);
	row->self[WALL].value = COUNT_UNKNOWN;
	row->total[WALL].bias = 60;
	row->latency_error_ns = 30;
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, "hot 100±10% 10.0% 10us±10% 10us±10% 100ns±14% ~100ns ? >=100ns ");
	assert_has(text, "late >=7 ? >=70ns >=70ns ~10ns ");
	assert_has(text, "tiny 2 100% <60ns ? <30ns <30ns <30ns <30ns ");
	assert_has(text, "± is the error");
	assert_has(text, "< is an upper limit");
	assert_has(text, ">= is a lower bound");
	assert_has(text, "too few observed calls");
}

static void a_slow_call_shows_its_wait(void **state)
{
	AUTO_SNAPSHOT snapshot = one_process();
	struct slow_region *slow = ARRAY_PUSH(&snapshot.slowest);
	AUTO_FREE char *text = nullptr;

	(void)state;
	slow->name = strdup("f");
	for (uint64_t ms = 500; ms >= 400; ms -= 100) {
		struct slow_call *call = ARRAY_PUSH(&slow->calls);

		*call = (struct slow_call){
			.task = {.pid = 812, .tid = 815, .comm = strdup("worker")},
			.counts = snapshot_new_counts(&snapshot),
			.wait = {.ns = ms * 1000000, .cause = strdup("lock-wait-time")},
			.is_only_a_wait = true,
		};
		call->counts[WALL].value = call->wait.ns;
		assert_int_equal(ARRAY_ADD(&call->wait.stack, strdup("lock")), 0);
		assert_int_equal(ARRAY_ADD(&call->wait.stack, strdup("f")), 0);
	}
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, " 812/815 >=500ms\n");
	assert_has(text, "worker 815 waited 500ms (lock-wait-time), in lock < f\n");
	assert_has(text, "worker 815 waited 400ms (lock-wait-time), in the same place\n");
}

static void open_calls_are_in_the_total_but_not_in_the_mean(void **state)
{
	AUTO_SNAPSHOT snapshot = one_process();
	struct region_row *row = sample_region(&snapshot, 812, "f", 4, 100, 0);
	AUTO_FREE char *text = nullptr;

	(void)state;
	row->calls += 3 + (row->open = 1) + (row->abandoned = 2) + (row->untimed = 4);
	row->unfinished = snapshot_new_counts(&snapshot);
	row->unfinished[WALL].value = 500;
	row->total[WALL].value = row->self[WALL].value = 900;
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, "region calls recursive abandoned open untimed total /call");
	assert_has(text, "f 14 3 2 1 4 900ns 100ns");
}

static void indents_under_main_callers_and_survives_cycles(void **state)
{
	static const char *const calls[][2] = {
		{"leaf", "top"}, {"top", nullptr}, {"even", "odd"}, {"odd", "even"}};
	AUTO_SNAPSHOT snapshot = one_process();
	AUTO_FREE char *text = nullptr;

	(void)state;
	for (size_t i = 0; i < LENGTH(calls); i++) {
		struct region_row *row = sample_region(&snapshot, 812, calls[i][0], 9, 100 - i, 0);

		assert_int_equal(region_row_add_caller(row, calls[i][1], 5), 0);
		assert_int_equal(region_row_add_caller(row, calls[i][0], 50), 0);
	}
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_non_null(strstr(text, "\ntop "));
	assert_true(strstr(text, "\n  leaf ") > strstr(text, "\ntop "));
	assert_non_null(strstr(text, "\neven "));
	assert_non_null(strstr(text, "\n  odd "));
}

static void folds_many_processes_regions_and_refusals(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_FREE char *text = nullptr;

	(void)state;
	for (pid_t pid = 1; pid <= 100; pid++) {
		char name[16];

		snprintf(name, sizeof(name), "f%d", pid);
		sample_process(&snapshot, pid, "sh", pid);
		sample_region(&snapshot, pid, name, 2, 1, pid);
		assert_int_equal(ARRAY_ADD(&snapshot.remarks,
					   (struct remark){strdup(name), nullptr, strdup("no exit"),
							   true, false}),
				 0);
	}
	text = sample_render(&snapshot, nullptr, "minor-faults", 0);
	assert_has(text, "all 100 processes 5050 ");
	assert_has(text, " sh 100 100 ");
	assert_has(text, " sh, 88 more processes 3916 ");
	assert_has(text, "60 more regions, with 120 calls");
	assert_has(text, "Refused f1, f2, f3, f4 and 96 more: no exit\n");
}

static void names_the_processes_and_the_only_one_that_called(void **state)
{
	AUTO_SNAPSHOT snapshot = one_process();
	AUTO_FREE char *text = nullptr;

	(void)state;
	sample_process(&snapshot, 813, "redis-server", 1);
	sample_region(&snapshot, 813, "f", 1, 1, 1);
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, "regionstat: redis-server, 2 processes\n");
	assert_has(text, "Every call was in app 813.");
	assert_lacks(text, "by process");
}

static void says_why_nothing_may_have_been_hit(void **state)
{
	AUTO_SNAPSHOT snapshot = one_process();
	AUTO_FREE char *busy = nullptr, *idle = nullptr;

	(void)state;
	snapshot.regions_probed = 1;
	busy = sample_render(&snapshot, nullptr, nullptr, 0);
	snapshot.processes.items->total[CPU].value = 0;
	idle = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(busy, "inlined");
	assert_has(idle, "1 region was never called. The target did not run");
}

static void fits_any_width_and_gives_long_names_in_full(void **state)
{
	(void)state;
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (unsigned width = 60; width <= 200; width++) {
		AUTO_SNAPSHOT snapshot = sample_random(width);
		AUTO_FREE char *text = nullptr;

		sample_region(&snapshot, 1, LONG_NAME, 1, 1, 1);
		sample_region(&snapshot, 1, "関数関数関数関数関数関数関数関数関数関数関数関数関数",
			      1, 1, 1);
		text = sample_render(&snapshot, nullptr, nullptr, width);
		assert_has(text, "store::Table<std::map<int,");
		assert_has(text, "const&,");
		assert_lacks(text, "\x1b");
		for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
			assert_in_range(text_width(line), 0, width);
	}
}

static void shortens_templates_first(void **state)
{
	AUTO_FREE char *expanded = text_shorten(LONG_NAME, 60),
		       *tight = text_shorten(LONG_NAME, 30);
	AUTO_FREE char *tiny = text_shorten("operator<<_and_so_on", 10);

	(void)state;
	assert_string_equal(expanded, "store::Table<..>::insert(std::string const&, int)");
	assert_string_equal(tight, "store::Table<..>::insert(..)");
	assert_string_equal(tiny, "oper..o_on");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_have_human_units),
		cmocka_unit_test(shows_totals_and_fractions_and_names_what_it_drops),
		cmocka_unit_test(folds_a_part_that_equals_its_whole_and_no_other_count),
		cmocka_unit_test(keeps_the_events_that_were_named),
		cmocka_unit_test(marks_estimates_bounds_and_unknowns),
		cmocka_unit_test(a_slow_call_shows_its_wait),
		cmocka_unit_test(open_calls_are_in_the_total_but_not_in_the_mean),
		cmocka_unit_test(indents_under_main_callers_and_survives_cycles),
		cmocka_unit_test(folds_many_processes_regions_and_refusals),
		cmocka_unit_test(names_the_processes_and_the_only_one_that_called),
		cmocka_unit_test(says_why_nothing_may_have_been_hit),
		cmocka_unit_test(fits_any_width_and_gives_long_names_in_full),
		cmocka_unit_test(shortens_templates_first),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

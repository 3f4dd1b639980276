/* Lists of events: sets, modifiers, mistakes, slots and groups. */
#include "tests/unit/fake_pmu.h"

#include <stdio.h>

static void assert_names(const struct fake_pmu *fake, const char *expected)
{
	char names[1024];
	size_t used = 0;

	ARRAY_EACH(event, &fake->set->events)
		used += snprintf(names + used, sizeof(names) - used, " %s", event->name);
	assert_string_equal(names + 1, expected);
}

/* The counters' configs, with "|" before each group. */
static void assert_groups(const struct fake_pmu *fake, const char *expected)
{
	const struct event_set *set = fake->set;
	char text[256] = "";
	size_t used = 0;

	for (unsigned i = 0; i < set->layout.counter_count; i++)
		used += snprintf(text + used, sizeof(text) - used, "%c%x",
				 set->layout.counters[i].running == SLOT_NONE ? ' ' : '|',
				 (unsigned)set->counters[i].on[0].config[0]);
	assert_string_equal(text, expected);
}

static void defaults_need_no_pmu(void **state)
{
	struct fake_pmu *fake = *state;
	const struct event *cycles = fake_pmu_parse(fake, nullptr) + 10;

	assert_names(fake,
		     "wall-time cpu-time off-cpu-time minor-faults major-faults page-faults:u "
		     "page-faults:k voluntary-switches involuntary-switches read-bytes "
		     "write-bytes cycles instructions cache-misses");
	assert_string_equal(cycles->reason, "this host has no hardware PMU");
	assert_false(cycles->asked);
	assert_int_equal(fake->set->layout.counter_count, 0);
	assert_int_equal(fake->set->layout.slot_count, 11);

	cycles = fake_pmu_parse(fake, "+Cycles,cs") + 10;
	assert_string_equal(cycles->name, "Cycles");
	assert_true(cycles->asked);
	assert_int_equal(fake->set->events.count, 15);
}

static void a_run_keeps_only_what_it_asks_for(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_parse(fake, "minor-faults");
	assert_int_equal(fake->set->layout.slot_count, 3);
	assert_int_equal(fake->set->layout.of_source[SOURCE_MINOR_FAULTS], 2);
	assert_int_equal(fake->set->layout.of_source[SOURCE_OFF_CPU], SLOT_NONE);
}

static void sets_expand_once_in_any_case(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_parse(fake, "IO, Read-Bytes,WALL-TIME ,sched");
	assert_names(fake, "wall-time read-bytes write-bytes voluntary-switches "
			   "involuntary-switches context-switches cpu-migrations");
	fake_pmu_parse(fake, "cpu:k");
	assert_names(fake, "wall-time cycles:k instructions:k cache-misses:k branches:k "
			   "branch-misses:k");
}

static void mistakes_are_named(void **state)
{
	static const char *const cases[][2] = {
		{"minor-fualts", "did you mean: minor-faults"},
		{"cylces:u", "did you mean: cycles"},
		{"falts", "did you mean: faults"},
		{"papi_l1_tcn", "PAPI_L1_TCM"},
		{"", "empty name"},
		{"+", "empty name"},
		{"cs,,io", "empty name"},
		{"cs,", "empty name"},
		{":u", "no event is called ':u'"},
		{"minor-faults:k", "is not kept by mode"},
		{"cpu/event=1", "PMU/TERMS/"},
		{"cpu/event=1/x", "PMU/TERMS/"},
		{"cpu//", "must be followed by"},
		{"cpu/umask=0x100/", "'umask' has too few bits"},
		{"cpu/event=-1/", "needs a number"},
		{"cpu/event=/", "needs a number"},
		{"cpu/config=99999999999999999999/", "needs a number"},
		{"cpu/umsk=1/", "did you mean: umask"},
	};
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	for (size_t i = 0; i < LENGTH(cases); i++) {
		assert_true(fake_pmu_try_parse(fake, cases[i][0]) < 0);
		assert_contains(fake->error.text, cases[i][1]);
	}
}

static void limits_are_refused(void **state)
{
	struct fake_pmu *fake = *state;
	char list[1024] = "r0";

	for (int i = 1; i <= EVENT_LIMIT; i++)
		sprintf(list + strlen(list), ",r%x", i);
	assert_int_equal(fake_pmu_try_parse(fake, list), -E2BIG);

	fake_pmu_core(fake, "cpu", "4", nullptr);
	*strstr(list, ",r11") = '\0';
	assert_int_equal(fake_pmu_try_parse(fake, list), -E2BIG);
	*strstr(list, ",r10") = '\0';
	fake_pmu_parse(fake, list);
	assert_int_equal(fake->set->layout.counter_count, COUNTER_LIMIT);

	memset(list, 'x', EVENT_NAME_LIMIT);
	assert_int_equal(fake_pmu_try_parse(fake, list), -ENAMETOOLONG);
}

static void the_events_of_a_ratio_share_a_group(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_parse(fake, nullptr);
	assert_groups(fake, "|0 1 3");
	fake_pmu_write(fake, "counters", "3");
	fake_pmu_parse(fake, "cycles,branches,r77,branch-misses,instructions");
	assert_groups(fake, "|0 1 77|4 5");
	fake_pmu_write(fake, "counters", "1");
	fake_pmu_parse(fake, "cycles,instructions");
	assert_groups(fake, "|0|1");
}

static void equal_counters_are_opened_once(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_x86(fake, 0, 6, 0x8f);
	fake_pmu_parse(fake, "cache");
	assert_groups(fake, "|81d0 8d1 10d1 20d1");
	fake_pmu_parse(fake, "cycles,cpu-cycles,PAPI_TOT_CYC,cycles:k,alignment-faults");
	assert_groups(fake, "|0 0|7");
}

static void no_ratio_mixes_modes(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);

	const struct event *events = fake_pmu_parse(fake, "cycles:k,instructions,cycles:u");

	assert_int_equal(events[0].meaning, MEANING_OTHER);
	assert_int_equal(events[1].meaning, MEANING_INSTRUCTIONS);
	assert_int_equal(events[2].meaning, MEANING_CYCLES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_PMU_TEST(defaults_need_no_pmu),
		FAKE_PMU_TEST(a_run_keeps_only_what_it_asks_for),
		FAKE_PMU_TEST(sets_expand_once_in_any_case),
		FAKE_PMU_TEST(mistakes_are_named),
		FAKE_PMU_TEST(limits_are_refused),
		FAKE_PMU_TEST(the_events_of_a_ratio_share_a_group),
		FAKE_PMU_TEST(equal_counters_are_opened_once),
		FAKE_PMU_TEST(no_ratio_mixes_modes),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "model/ratios.h"
#include "sample.h"

#include <math.h>
#include <string.h>

static void add(struct snapshot *snapshot, const char *name, enum meaning meaning,
		const char *resource)
{
	struct event_info *event = sample_event(snapshot, name, UNIT_COUNT);

	event->meaning = meaning;
	event->resource = resource ? strdup(resource) : nullptr;
}

static double value_of(const struct ratios *ratios, const char *name, const struct count *counts)
{
	ARRAY_EACH(ratio, &ratios->list)
		if (!strcmp(ratio->name, name))
			return ratio_of(ratio, counts).value;
	return -1;
}

static void pairs_events_by_meaning_subject_and_mode(void **state)
{
	struct count counts[] = {{.value = 9000, .share = 1}, {.value = 1000, .share = 1},
				 {.value = 3000, .share = 1}, {.value = 6000, .share = 1},
				 {.value = 400, .share = 1},  {.value = 100, .share = 1},
				 {.value = 30, .share = 1},   {.value = 7, .share = 1}};
	CLEANUP(ratios_free) struct ratios ratios = {};
	AUTO_SNAPSHOT snapshot = {};

	(void)state;
	add(&snapshot, "wall-time", MEANING_OTHER, nullptr);
	add(&snapshot, "cpu-time", MEANING_OTHER, nullptr);
	add(&snapshot, "PAPI_TOT_CYC", MEANING_CYCLES, nullptr);
	add(&snapshot, "instructions:u", MEANING_INSTRUCTIONS, nullptr);
	add(&snapshot, "L2-accesses", MEANING_ACCESSES, "L2");
	add(&snapshot, "L2-misses", MEANING_MISSES, "L2");
	add(&snapshot, "L3-misses", MEANING_MISSES, "L3");
	add(&snapshot, "instructions:k", MEANING_INSTRUCTIONS, nullptr);
	assert_int_equal(ratios_find(&snapshot, &ratios), 0);
	assert_int_equal(ratios.list.count, 6);
	assert_true(value_of(&ratios, "IPC", counts) == 2);
	assert_true(value_of(&ratios, "GHz", counts) == 3);
	assert_true(value_of(&ratios, "L2-hit-ratio", counts) == 0.75);
	assert_true(value_of(&ratios, "L2-miss-ratio", counts) == 0.25);
	assert_float_equal(value_of(&ratios, "L3-MPKI", counts), 5, 1e-6);
	counts[5].value = 401;
	assert_true(isnan(value_of(&ratios, "L2-hit-ratio", counts)));
	counts[2].value = COUNT_UNKNOWN;
	assert_true(isnan(value_of(&ratios, "IPC", counts)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pairs_events_by_meaning_subject_and_mode),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

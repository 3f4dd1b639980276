/* From slots to figures: sums, the probes' cost, and multiplexing. */
#include "events/estimates.h"
#include "events/sampler.h"
#include "tests/unit/fake_pmu.h"

/* With one group of one counter and no other event, these follow the two fixed slots. */
enum {
	VALUE = 2,
	RUNNING,
	MISSED
};

static void fill_counts(const struct event_set *set, const uint64_t slots[SLOT_LIMIT],
			const struct probe_rates *rates, struct count *counts)
{
	struct count *made = event_counts((struct counting){set, .rates = rates}, slots);

	assert_non_null(made);
	memcpy(counts, made, set->events.count * sizeof(*made));
	free(made);
}

static struct count first_count(struct fake_pmu *fake, const uint64_t slots[SLOT_LIMIT],
				const struct probe_rates *rates)
{
	struct count counts[EVENT_LIMIT];

	fill_counts(fake->set, slots, rates, counts);
	return counts[1];
}

#define SLOTS(...) ((const uint64_t[SLOT_LIMIT]){__VA_ARGS__})

static void times_leave_out_the_probes(void **state)
{
	struct fake_pmu *fake = *state;
	struct count counts[4];

	fake_pmu_parse(fake, "cpu-time,off-cpu-time,page-faults");
	fill_counts(fake->set, SLOTS(1000, 100, 300, 5, 2), nullptr, counts);
	assert_int_equal(counts[0].value, 900);
	assert_int_equal(counts[1].value, 600);
	assert_int_equal(counts[2].value, 300);
	assert_int_equal(counts[3].value, 7);
}

static void times_add_up_when_the_probes_seem_to_take_all(void **state)
{
	struct fake_pmu *fake = *state;
	struct count counts[3];

	fake_pmu_parse(fake, "cpu-time,off-cpu-time");
	fill_counts(fake->set, SLOTS(1000, 800, 300), &(struct probe_rates){}, counts);
	assert_int_equal(counts[0].value, 300);
	assert_int_equal(counts[1].value, 0);
	assert_float_equal(counts[0].bias, 240, 0.01);
	assert_float_equal(counts[1].bias, 240, 0.01);
	assert_float_equal(counts[2].bias, 0, 0);
}

static void preemptions_in_probes_widen_the_error_of_wall_time(void **state)
{
	struct fake_pmu *fake = *state;
	struct count counts[5];

	fake_pmu_parse(fake, "cpu-time,off-cpu-time,voluntary-switches,involuntary-switches");
	fill_counts(fake->set, SLOTS(5000, 100, 4000, 0, 2), &(struct probe_rates){}, counts);
	assert_float_equal(counts[0].bias, 130 + 800, 0.01);
	assert_float_equal(counts[1].bias, 130, 0.01);
	assert_float_equal(counts[2].bias, 800, 0.01);
	assert_float_equal(counts[4].bias, 0, 0);
	fill_counts(fake->set, SLOTS(5000, 100, 4000, 2, 0), &(struct probe_rates){}, counts);
	assert_float_equal(counts[0].bias, 130, 0.01);
	fill_counts(fake->set, SLOTS(5000, 0, 4000, 0, 2), &(struct probe_rates){}, counts);
	assert_float_equal(counts[0].bias, 0, 0);
}

static void a_multiplexed_counter_is_scaled_and_marked(void **state)
{
	static const struct {
		uint64_t value, running_ns, missed_ns, expected;
		double share;
	} cases[] = {
		{500, 1000, 0, 500, 1},
		{500, 0, 0, 500, 1}, /* a kernel that gives no times */
		{500, 250, 750, 2000, 0.25},
		{1, 2, 1, 2, 2.0 / 3},
		{0, 1, 1, 0, 0.5},
		{0, 0, 1000, COUNT_UNKNOWN, 1},
		{UINT64_C(1) << 50, UINT64_C(1) << 48, UINT64_C(1) << 48, UINT64_C(1) << 51, 0.5},
		{UINT64_C(1) << 50, 1, UINT64_C(1) << 48, COUNT_UNKNOWN, 1},
	};
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_parse(fake, "cycles");
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct count count = first_count(
			fake,
			SLOTS([VALUE] = cases[i].value, cases[i].running_ns, cases[i].missed_ns),
			nullptr);

		assert_int_equal(count.value, cases[i].expected);
		assert_float_equal(count.share, cases[i].share, 1e-6);
	}
}

static void members_use_their_own_leaders_times(void **state)
{
	struct fake_pmu *fake = *state;
	struct count counts[4];

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_write(fake, "counters", "2");
	fake_pmu_parse(fake, "cycles,instructions,PAPI_BR_PRC");
	fill_counts(fake->set, SLOTS(0, 0, 10, 20, 50, 50, 9, 2, 25, 75), nullptr, counts);
	assert_int_equal(counts[1].value, 20);
	assert_int_equal(counts[2].value, 40);
	assert_int_equal(counts[3].value, 28);
	assert_float_equal(counts[3].share, 0.25, 1e-6);
}

static void only_kernel_mode_pays_for_the_probes(void **state)
{
	struct fake_pmu *fake = *state;
	const struct probe_rates whole = {.per_ns = {[VALUE] = 3, [RUNNING] = 1}};
	const struct probe_rates halved = {
		.per_ns = {[VALUE] = 1.5, [RUNNING] = 0.5, [MISSED] = 0.5}};
	const uint64_t *slots = SLOTS([SLOT_PROBE] = 100, 1000, 400);

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_parse(fake, "cycles");
	assert_int_equal(first_count(fake, slots, &whole).value, 1000);
	fake_pmu_parse(fake, "cycles:uk");
	assert_int_equal(first_count(fake, slots, &whole).value, 700);
	assert_int_equal(first_count(fake, slots, &halved).value, 700);
	assert_float_equal(first_count(fake, slots, &whole).bias, 90, 0.01);
	assert_int_equal(first_count(fake, SLOTS([SLOT_PROBE] = 100, 200, 400), &whole).value, 0);
}

static void a_slow_hit_runs_no_more_instructions(void **state)
{
	struct fake_pmu *fake = *state;
	const struct probe_rates rates = {.per_ns = {[VALUE + 1] = 3, [RUNNING + 1] = 1}};

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_parse(fake, "instructions:uk");
	/* The probes took 250 ns, where calibration says 100. */
	assert_int_equal(first_count(fake, SLOTS(0, 250, 100, 1000, 400), &rates).value, 700);
}

static void what_is_dropped_is_unknown_not_zero(void **state)
{
	struct fake_pmu *fake = *state;
	struct count counts[5];

	fake_pmu_core(fake, "cpu", "4", nullptr);

	const struct event *events = fake_pmu_parse(fake, "page-faults,page-faults:u,r1,r2");

	event_set_drop(fake->set, (struct totals_mask){.sources = SOURCE_BIT(SOURCE_KERNEL_TRAPS)},
		       "no hook");
	event_set_drop(fake->set, (struct totals_mask){.counters = 1U << 1}, "no room");
	fill_counts(fake->set, SLOTS(0, 0, 1, 2, 3, 4), nullptr, counts);
	assert_int_equal(counts[1].value, COUNT_UNKNOWN);
	assert_int_equal(counts[2].value, 1);
	assert_int_equal(counts[3].value, 3);
	assert_int_equal(counts[4].value, COUNT_UNKNOWN);
	assert_string_equal(events[0].reason, "no hook");
	assert_string_equal(events[3].reason, "no room");
}

static unsigned spare_counters(struct fake_pmu *fake, const char *list)
{
	fake_pmu_parse(fake, list);
	return event_set_needing_hooks(fake->set, HOOKS_COUNTERS).counters;
}

static void only_counters_that_nobody_asked_for_are_spare(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	assert_int_equal(spare_counters(fake, "cycles,instructions"), 0);
	assert_int_equal(spare_counters(fake, "+fault-time"), 0b111);
	assert_int_equal(spare_counters(fake, "+cycles"), 0b110);
	/* The group's leader must count for its member to. */
	assert_int_equal(spare_counters(fake, "+instructions"), 0b100);
}

static void only_the_copies_that_fit_are_sampled(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_parse(fake, "cycles,instructions");
	assert_int_equal(sampler_fit_copies(fake->set), 0b11);
	fake_pmu_parse(fake, "cycles,instructions,branches,alignment-faults");
	assert_int_equal(sampler_fit_copies(fake->set), 0b1001);
	fake_pmu_parse(fake, "cycles,instructions,branches,branch-misses,cache-misses");
	assert_int_equal(sampler_fit_copies(fake->set), 0);
}

static void a_counter_that_took_turns_is_told_from_one_that_began_late(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_parse(fake, "alignment-faults");
	assert_int_equal(slots_that_took_turns(fake->set, SLOTS([RUNNING] = 1000, 5)), 0);
	assert_int_equal(slots_that_took_turns(fake->set, SLOTS([RUNNING] = 1000, 50)), 1 << VALUE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_PMU_TEST(only_counters_that_nobody_asked_for_are_spare),
		FAKE_PMU_TEST(times_leave_out_the_probes),
		FAKE_PMU_TEST(times_add_up_when_the_probes_seem_to_take_all),
		FAKE_PMU_TEST(preemptions_in_probes_widen_the_error_of_wall_time),
		FAKE_PMU_TEST(a_slow_hit_runs_no_more_instructions),
		FAKE_PMU_TEST(a_multiplexed_counter_is_scaled_and_marked),
		FAKE_PMU_TEST(members_use_their_own_leaders_times),
		FAKE_PMU_TEST(only_kernel_mode_pays_for_the_probes),
		FAKE_PMU_TEST(what_is_dropped_is_unknown_not_zero),
		FAKE_PMU_TEST(only_the_copies_that_fit_are_sampled),
		FAKE_PMU_TEST(a_counter_that_took_turns_is_told_from_one_that_began_late),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

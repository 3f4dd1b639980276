#include "model/comparison.h"
#include "model/spread.h"
#include "sample.h"

#include <string.h>

#define AUTO_RUNS CLEANUP(runs_free) struct runs

/* A run for each number of faults up to the first negative one. */
static struct runs runs_of(const char *name, uint64_t calls, const int *faults)
{
	struct runs runs = {};

	for (pid_t pid = 1; *faults >= 0; faults++, pid++) {
		AUTO_SNAPSHOT snapshot = sample_empty();

		sample_process(&snapshot, pid, "app", *faults);
		if (name)
			sample_region(&snapshot, pid, name, calls, 100, *faults);
		assert_int_equal(runs_add(&runs, &snapshot), 0);
	}
	return runs;
}

#define RUNS(name, calls, ...) runs_of(name, calls, (const int[]){__VA_ARGS__, -1})

/* Takes over the runs. Gives how many regions crossed, or a negative errno. */
static int gate(struct runs before, struct runs after, const char *measure, struct error *error)
{
	struct comparison comparison;
	int status = comparison_make(&before, &after, &(struct limit){measure, 0.1}, 1, &comparison,
				     error);

	comparison_free(&comparison);
	runs_free(&before);
	runs_free(&after);
	return status ?: (int)comparison.crossed_count;
}

static void a_limit_is_on_each_call(void **state)
{
	struct error error = {};

	(void)state;
	assert_int_equal(gate(RUNS("f", 10, 100), RUNS("f", 50, 500), "minor-faults", &error), 0);
	assert_int_equal(gate(RUNS("f", 10, 100), RUNS("f", 50, 500), "calls", &error), 1);
	assert_int_equal(gate(RUNS("f", 1000, 100), RUNS("f", 1000, 110), "minor-faults", &error),
			 0);
	assert_int_equal(gate(RUNS("f", 1000, 100), RUNS("f", 1000, 111), "minor-faults", &error),
			 1);
	assert_int_equal(gate(RUNS("f", 10, 0), RUNS("f", 10, 1), "minor-faults", &error), 1);
	assert_int_equal(gate(RUNS("f", 10, 0), RUNS("f", 10, 0), "minor-faults", &error), 0);
	assert_int_equal(gate(RUNS(nullptr, 0, 100), RUNS(nullptr, 0, 200), "minor-faults", &error),
			 1);
}

static void noise_crosses_no_limit_once_there_are_repeats(void **state)
{
	struct error error = {};

	(void)state;
	assert_int_equal(gate(RUNS("f", 1, 50, 100, 150), RUNS("f", 1, 70, 120, 170),
			      "minor-faults", &error),
			 0);
	assert_int_equal(gate(RUNS("f", 1, 99, 100, 101), RUNS("f", 1, 119, 120, 121),
			      "minor-faults", &error),
			 1);
	assert_int_equal(gate(RUNS("f", 1, 50, 150), RUNS("f", 1, 70, 170), "minor-faults", &error),
			 1);
}

static struct runs estimated_run(uint64_t calls)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct runs runs = {};

	sample_estimate(&snapshot, sample_region(&snapshot, 1, "f", calls, 100, 0), 10, 0.2F);
	assert_int_equal(runs_add(&runs, &snapshot), 0);
	return runs;
}

/* 1000 and 1330 have errors of 200 and 266, which combine to 333. */
static void a_change_within_the_errors_crosses_no_limit(void **state)
{
	struct error error = {};

	(void)state;
	assert_int_equal(gate(estimated_run(100), estimated_run(133), "calls", &error), 0);
	assert_int_equal(gate(estimated_run(100), estimated_run(134), "calls", &error), 1);
}

/* The probes leave 800 ns uncertain in each call. Stacks add `doubt_ns` to that. */
static struct runs timed_runs(unsigned count, uint64_t each_ns, float doubt_ns)
{
	struct runs runs = {};

	for (unsigned i = 0; i < count; i++) {
		AUTO_SNAPSHOT snapshot = sample_empty();
		struct region_row *row = sample_region(&snapshot, 1, "f", 1000, each_ns + i, 0);

		row->latency_error_ns = 800;
		row->total[WALL].bias = 1000 * 800;
		if (doubt_ns)
			sample_estimate(&snapshot, row, 1, 0)->estimated.total[WALL].bias +=
				1000 * doubt_ns;
		assert_int_equal(runs_add(&runs, &snapshot), 0);
	}
	return runs;
}

static void only_the_bias_of_the_probes_cancels(void **)
{
	struct error error = {};

	for (unsigned n = 1; n <= 5; n += 4) {
		assert_int_equal(
			gate(timed_runs(n, 1000, 0), timed_runs(n, 2000, 0), "wall-time", &error),
			1);
		assert_int_equal(
			gate(timed_runs(n, 1000, 0), timed_runs(n, 2000, 0), "p50", &error), 1);
		assert_int_equal(gate(timed_runs(n, 1000, 600), timed_runs(n, 2000, 600),
				      "wall-time", &error),
				 1);
		assert_int_equal(gate(timed_runs(n, 1000, 800), timed_runs(n, 2000, 800),
				      "wall-time", &error),
				 0);
		assert_int_equal(
			gate(timed_runs(n, 10, 0), timed_runs(n, 30, 0), "wall-time", &error), 0);
	}
}

static struct runs run_with_totals_alone(void)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct runs runs = {};

	sample_region(&snapshot, 1, "f", 1, 100, 1);
	sample_estimate(&snapshot, sample_region(&snapshot, 1, "inlined", 0, 0, 8), 1, 0)
		->estimated.calls.value = COUNT_UNKNOWN;
	assert_int_equal(runs_add(&runs, &snapshot), 0);
	return runs;
}

static void what_cannot_be_checked_never_passes(void **state)
{
	struct runs unknown = RUNS("f", 1, 1);
	struct error error = {};

	(void)state;
	assert_true(gate(RUNS("f", 1, 1), RUNS("f", 1, 1), "cycles", &error) < 0);
	assert_has(error.text, "unavailable before: no PMU");
	assert_true(gate(RUNS("f", 1, 1), RUNS("f", 1, 1), "minor-fault", &error) < 0);
	assert_has(error.text, "did you mean: minor-faults");
	assert_true(gate(RUNS("f", 1, 1), RUNS("g", 1, 1), "minor-faults", &error) < 0);
	assert_has(error.text, "no region completed a call both before and after");
	unknown.all.merger.sum.regions.items->total[FAULTS].value = COUNT_UNKNOWN;
	assert_true(gate(RUNS("f", 1, 1), unknown, "minor-faults", &error) < 0);
	assert_has(error.text, "unknown for f after");
	assert_true(gate(run_with_totals_alone(), run_with_totals_alone(), "minor-faults", &error) <
		    0);
	assert_has(error.text, "unknown for inlined before");
}

static void intervals_are_one_run(void **state)
{
	static const uint32_t intervals[] = {1, 2, 3, 1, 2, 0, 0};
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_RUNS runs = {};

	(void)state;
	for (size_t i = 0; i < LENGTH(intervals); i++) {
		snapshot.interval = intervals[i];
		assert_int_equal(runs_add(&runs, &snapshot), 0);
	}
	assert_int_equal(runs.each.count, 4);
}

/* Three values one apart on each side give 4 degrees of freedom, and t = shift * 1.2247. */
static void welchs_test_turns_at_the_critical_value(void **state)
{
	struct spread base = {}, near = {}, far = {};

	(void)state;
	for (int i = 0; i < 3; i++) {
		spread_add(&base, i);
		spread_add(&near, i + 2.26);
		spread_add(&far, i + 2.28);
	}
	assert_false(spreads_differ(&base, &near));
	assert_true(spreads_differ(&base, &far));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_limit_is_on_each_call),
		cmocka_unit_test(noise_crosses_no_limit_once_there_are_repeats),
		cmocka_unit_test(a_change_within_the_errors_crosses_no_limit),
		cmocka_unit_test(only_the_bias_of_the_probes_cancels),
		cmocka_unit_test(what_cannot_be_checked_never_passes),
		cmocka_unit_test(intervals_are_one_run),
		cmocka_unit_test(welchs_test_turns_at_the_critical_value),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* What must hold of figures and their errors, for seeded random rows. */
#include "bpf/buckets.h"
#include "model/latency.h"
#include "model/merger.h"
#include "sample.h"

#include <math.h>

enum {
	OFF_CPU = CYCLES + 1,
	PARTS = 4,
};

static uint64_t below(unsigned *seed, uint64_t limit)
{
	return (uint64_t)rand_r(seed) % limit;
}

static void fill(unsigned *seed, struct count *total, struct count *self, bool is_sampled)
{
	static const size_t events[] = {CPU, OFF_CPU, FAULTS};

	for (size_t i = 0; i < LENGTH(events); i++) {
		total[events[i]].value = below(seed, 1000000);
		self[events[i]].value = below(seed, total[events[i]].value + 1);
	}
	total[WALL].value = total[CPU].value + total[OFF_CPU].value;
	self[WALL].value = self[CPU].value + self[OFF_CPU].value;
	total[WALL].bias = (float)below(seed, 1000) / 3;
	total[WALL].noise = is_sampled ? (float)below(seed, 1000) / 3 : 0;
	total[WALL].at_least = is_sampled && !below(seed, 50);
}

/* Exact rows and estimated ones, of one region. */
static struct snapshot random_part(unsigned *seed)
{
	struct snapshot part = sample_empty();

	sample_event(&part, "off-cpu-time", UNIT_NS);
	for (uint64_t count = 1 + below(seed, 5); count; count--) {
		struct region_row *row =
			sample_region(&part, (pid_t)(1 + below(seed, 3)), "f", 9, 100, 0);

		fill(seed, row->total, row->self, false);
		if (below(seed, 2))
			continue;
		sample_estimate(&part, row, 10, 0);
		fill(seed, row->estimated.total, row->estimated.self, true);
	}
	return part;
}

static void pass_through_json(struct snapshot *snapshot)
{
	AUTO_FREE char *text = sample_render(snapshot, "json", nullptr, 0);

	snapshot_free(snapshot);
	*snapshot = sample_read(text);
}

static void assert_consistent(const struct count *total, const struct count *self)
{
	for (size_t event = WALL; event <= OFF_CPU; event++)
		assert_true(self[event].value <= total[event].value);
	assert_int_equal(total[CPU].value + total[OFF_CPU].value, total[WALL].value);
	assert_int_equal(self[CPU].value + self[OFF_CPU].value, self[WALL].value);
}

static void sums_and_errors_survive_merging_and_json(void **)
{
	for (unsigned round = 0; round < 200; round++) {
		CLEANUP(merger_free) struct merger merger = {.by = round % (BY_CGROUP + 1)};
		double value = 0, squares = 0, bias = 0;
		unsigned seed = round;
		bool at_least = false;
		struct figure sum;

		for (int i = 0; i < PARTS; i++) {
			AUTO_SNAPSHOT part = random_part(&seed);

			ARRAY_EACH(row, &part.regions) {
				struct count wall = region_best(row).total[WALL];

				value += (double)wall.value;
				squares += pow(wall.noise, 2);
				bias += wall.bias;
				at_least |= wall.at_least;
			}
			if (below(&seed, 2))
				assert_int_equal(snapshot_group(&part, below(&seed, BY_CGROUP + 1)),
						 0);
			pass_through_json(&part);
			assert_int_equal(merger_add(&merger, &part), 0);
		}
		pass_through_json(&merger.sum);
		ARRAY_EACH(row, &merger.sum.regions) {
			assert_consistent(row->total, row->self);
			assert_consistent(region_best(row).total, region_best(row).self);
		}
		assert_int_equal(snapshot_group(&merger.sum, BY_REGION), 0);
		sum = region_total(merger.sum.regions.items, WALL);
		assert_true(sum.value == value);
		assert_float_equal(sum.noise, sqrt(squares), 0.01);
		assert_float_equal(sum.bias, bias, 0.01);
		assert_int_equal(sum.at_least, at_least);
	}
}

static void add_call(struct region_row *row, uint64_t ns, uint64_t weight)
{
	const struct histogram call = {
		{&(struct histogram_bucket){bucket_of(ns), 1}, 1, 1}, ns, ns};

	assert_int_equal(histogram_merge(&row->latency, &call), 0);
	assert_int_equal(
		histogram_merge_scaled(&row->estimated.latency, &call, 1.0 / (double)weight), 0);
	row->completed = ++row->calls;
	row->estimated.calls.value += weight;
}

/* Latencies are exponential, so that the quantile q is -ln(1 - q) means. */
static void a_percentile_has_the_truth_within_its_error(void **)
{
	static const double shares[] = {0.5, 0.9, 0.99};
	constexpr unsigned ROUNDS = 200;
	constexpr double MEAN_NS = 10000;
	unsigned held[LENGTH(shares)] = {}, seed = 1;

	for (unsigned round = 0; round < ROUNDS; round++) {
		AUTO_SNAPSHOT snapshot = sample_empty();
		struct region_row *row =
			sample_estimate(&snapshot, sample_region(&snapshot, 1, "f", 0, 0, 0), 1, 0);

		for (int call = 0; call < 1000; call++)
			add_call(row,
				 (uint64_t)(-MEAN_NS *
					    log((rand_r(&seed) + 1.0) / (RAND_MAX + 1.0))),
				 100);
		for (size_t i = 0; i < LENGTH(shares); i++) {
			struct figure figure = region_quantile(row, shares[i]);

			held[i] += fabs(figure.value + MEAN_NS * log(1 - shares[i])) <=
				   figure_error(figure);
			assert_true(figure_relative_error(figure) < (i < 2 ? 0.2 : 1));
		}
	}
	for (size_t i = 0; i < LENGTH(shares); i++)
		assert_in_range(held[i], ROUNDS * 9 / 10, ROUNDS);
}

static void one_heavy_call_is_no_percentile(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct region_row *row =
		sample_estimate(&snapshot, sample_region(&snapshot, 1, "f", 10000, 100, 0), 1, 0);

	add_call(row, 5000000, 1667);
	assert_true(region_quantile(row, 0.5).value <= 103);
	assert_true(isnan(region_quantile(row, 0.99).value));
	assert_true(region_quantile(row, 1).value == 5000000);
	assert_true(region_quantile(row, 1).at_least);
}

static void a_few_timed_calls_do_not_stand_for_other_processes(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();

	sample_region(&snapshot, 1, "f", 1000, 100, 0);
	sample_estimate(&snapshot, sample_region(&snapshot, 2, "f", 0, 0, 0), 1, 0)
		->estimated.calls.value = 9000;
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	assert_true(isnan(region_quantile(snapshot.regions.items, 0.5).value));
}

static void an_exact_start_does_not_stand_for_later_calls(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct region_row *row =
		sample_estimate(&snapshot, sample_region(&snapshot, 1, "f", 1000, 100, 0), 3, 0);

	histogram_free(&row->estimated.latency);
	assert_true(isnan(region_quantile(row, 0.5).value));
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	assert_int_equal(histogram_calls(&snapshot.regions.items->estimated.latency), 1000);
	assert_true(isnan(region_quantile(snapshot.regions.items, 0.5).value));
}

/* The slowest 2% are 20 sampled calls, so p99 is the tenth of them, give or take 4. */
static void exact_calls_do_not_shrink_the_error_of_sampled_ones(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct region_row *row =
		sample_estimate(&snapshot, sample_region(&snapshot, 1, "f", 98000, 100, 0), 1, 0);

	for (uint64_t call = 1; call <= 20; call++)
		add_call(row, call * 1000, 100);
	assert_in_range(region_quantile(row, 0.99).noise, 3000, 8000);
}

static void calls_that_windows_delayed_make_no_tail(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct region_row *row =
		sample_estimate(&snapshot, sample_region(&snapshot, 1, "f", 0, 0, 0), 1, 0);
	struct figure p99;

	for (int call = 0; call < 1000; call++)
		add_call(row, call % 33 ? 4000 : 30000, 100);
	row->subtracted_ns = 1000 * 10000;
	p99 = region_quantile(row, 0.99);
	assert_in_range(p99.value, 3800, 4200);
	assert_in_range(p99.value + figure_error(p99), 29000, 40000);
}

static void sampled_recursion_has_no_mean(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct region_row *row =
		sample_estimate(&snapshot, sample_region(&snapshot, 1, "f", 1000, 100, 0), 10, 0);

	row->completed = 0;
	row->open = 1;
	row->total[WALL].value = COUNT_UNKNOWN;
	assert_true(isnan(region_per_call(row, WALL).value));
	sample_region(&snapshot, 2, "f", 10, 100, 0);
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	assert_true(isnan(region_per_call(snapshot.regions.items, WALL).value));
}

static void a_small_part_of_the_total_gives_no_mean(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct region_row *row =
		sample_bounds(&snapshot, sample_region(&snapshot, 1, "f", 100, 100, 0));

	assert_true(region_per_call(row, FAULTS).value == 0);
	row->estimated.total[FAULTS].value = 6000;
	assert_true(isnan(region_per_call(row, FAULTS).value));
	assert_false(isnan(region_quantile(row, 0.5).value));
	row->estimated.total[WALL].value *= 3;
	assert_true(isnan(region_per_call(row, WALL).value));
	assert_true(isnan(region_quantile(row, 0.5).value));
}

static void one_cold_call_does_not_set_the_error_of_all(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();

	sample_region(&snapshot, 1, "f", 99, 500, 0)->latency_error_ns = 100;
	sample_region(&snapshot, 2, "f", 1, 500, 0)->latency_error_ns = 1100;
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	assert_true(snapshot.regions.items->latency_error_ns == 110);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sums_and_errors_survive_merging_and_json),
		cmocka_unit_test(a_percentile_has_the_truth_within_its_error),
		cmocka_unit_test(one_heavy_call_is_no_percentile),
		cmocka_unit_test(a_few_timed_calls_do_not_stand_for_other_processes),
		cmocka_unit_test(an_exact_start_does_not_stand_for_later_calls),
		cmocka_unit_test(exact_calls_do_not_shrink_the_error_of_sampled_ones),
		cmocka_unit_test(calls_that_windows_delayed_make_no_tail),
		cmocka_unit_test(sampled_recursion_has_no_mean),
		cmocka_unit_test(a_small_part_of_the_total_gives_no_mean),
		cmocka_unit_test(one_cold_call_does_not_set_the_error_of_all),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

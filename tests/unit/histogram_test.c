#include "bpf/buckets.h"
#include "sample.h"

#include <math.h>

static void quantiles_are_within_the_promised_error(void **state)
{
	(void)state;
	for (uint64_t step = 1; step < 10000000000; step = step * 3 + 1) {
		CLEANUP(histogram_free)
		struct histogram histogram = {.min_ns = step, .max_ns = 1000 * step};

		for (uint64_t i = 1000; i; i--)
			assert_int_equal(histogram_add(&histogram, bucket_of(i * step), 1), 0);
		for (int percent = 1; percent < 100; percent++) {
			double truth = (double)step * percent * 10;

			assert_true(fabs((double)histogram_quantile(&histogram, percent / 100.0) -
					 truth) <= truth * 0.032);
		}
		assert_int_equal(histogram_quantile(&histogram, 0), step);
		assert_int_equal(histogram_quantile(&histogram, 1), 1000 * step);
	}
}

static void merging_gives_the_quantiles_of_all_calls(void **state)
{
	CLEANUP(histogram_free) struct histogram fast = {.min_ns = 1000, .max_ns = 1000};
	CLEANUP(histogram_free) struct histogram slow = {.min_ns = 900000, .max_ns = 900000};
	CLEANUP(histogram_free) struct histogram sum = {};

	(void)state;
	assert_int_equal(histogram_add(&fast, bucket_of(1000), 98), 0);
	assert_int_equal(histogram_add(&slow, bucket_of(900000), 2), 0);
	assert_int_equal(histogram_merge(&sum, &slow), 0);
	assert_int_equal(histogram_merge(&sum, &(struct histogram){}), 0);
	assert_int_equal(histogram_merge(&sum, &fast), 0);
	assert_int_equal(histogram_calls(&sum), 100);
	assert_int_equal(sum.min_ns, 1000);
	assert_in_range(histogram_quantile(&sum, 0.98), 1000, 1032);
	assert_in_range(histogram_quantile(&sum, 0.99), 872000, 900000);
}

static void keeps_no_empty_or_impossible_bucket(void **state)
{
	struct histogram histogram = {};

	(void)state;
	assert_int_equal(histogram_add(&histogram, 5, 0), 0);
	assert_int_equal(histogram_add(&histogram, BUCKET_COUNT, 1), -ERANGE);
	assert_int_equal(histogram.buckets.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantiles_are_within_the_promised_error),
		cmocka_unit_test(merging_gives_the_quantiles_of_all_calls),
		cmocka_unit_test(keeps_no_empty_or_impossible_bucket),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "output/output.h"
#include "sample.h"

static void intervals_become_rates_over_time(void **state)
{
	AUTO_FREE char *text = nullptr;
	size_t size;
	AUTO_FCLOSE FILE *stream = open_memstream(&text, &size);
	struct output_options options = {.stream = stream, .format = "html", .intervals = true};
	struct error error = {};
	struct output *output;

	(void)state;
	assert_int_equal(output_open(&options, &output, &error), 0);
	for (uint32_t interval = 1; interval <= 3; interval++) {
		AUTO_SNAPSHOT snapshot = sample_empty();

		snapshot.interval = interval;
		sample_process(&snapshot, 1, "app", 100 * interval);
		sample_process(&snapshot, 2, "app", 100);
		if (interval != 2)
			sample_region(&snapshot, 1, "a<b>", 10 * interval, 1000, 0);
		assert_int_equal(output_write(output, &snapshot, &error), 0);
	}
	assert_int_equal(output_close(output, &error), 0);
	assert_has(text, "minor-faults: peak 200/s");
	assert_has(text, "2.00s to 4.00s: 150/s");
	assert_has(text, "a&lt;b&gt; calls: peak 15.0/s");
	assert_has(text, "992ns to 1.02us: 40 calls");
	assert_lacks(text, "a<b>");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_become_rates_over_time),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

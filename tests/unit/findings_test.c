#include "bpf/buckets.h"
#include "sample.h"

#include <string.h>

static void says_nothing_of_a_plain_run(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_FREE char *text = NULL;

	(void)state;
	sample_process(&snapshot, 812, "app", 90);
	sample_region(&snapshot, 812, "f", 1000, 100000, 20);
	text = sample_render(&snapshot, NULL, NULL, 0);
	assert_lacks(text, "Findings");
}

static void blames_waiting_on_the_region_that_waited(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	size_t off_cpu = snapshot.events.count;
	AUTO_FREE char *text = NULL;
	struct region_row *row;

	(void)state;
	sample_event(&snapshot, "off-cpu-time", UNIT_NS);
	sample_process(&snapshot, 812, "app", 0);
	sample_region(&snapshot, 812, "main", 1, 2000000000, 0)->total[off_cpu].value = 620000000;
	row = sample_region(&snapshot, 812, "load", 1, 1000000000, 0);
	row->self[off_cpu].value = row->total[off_cpu].value = 620000000;
	row->self[READ].value = row->total[READ].value = 196 << 20;
	text = sample_render(&snapshot, NULL, NULL, 0);
	assert_has(
		text,
		"62.0% of load is off-CPU, and it reads 196MiB from disk.\n regionstat stat -r load -e ");
	assert_has(text, " -p 812\n");
}

static void quotes_names_in_the_command_for_a_slow_tail(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct region_row *row = sample_region(&snapshot, 812, "f<'a'>($x)", 980, 20000, 0);
	AUTO_FREE char *text = NULL;

	(void)state;
	assert_int_equal(ARRAY_ADD(&snapshot.command, strdup("./my app")), 0);
	assert_int_equal(histogram_add(&row->latency, bucket_of(row->latency.max_ns = 1000000), 20),
			 0);
	text = sample_render(&snapshot, NULL, NULL, 0);
	assert_has(text, "takes 999us or more, against a median of 20.0us");
	assert_has(text, "stat -r 'f<'\\''a'\\''>($x)' --slowest 10 -- './my app'\n");
	free(text);
	text = sample_render(&snapshot, NULL, NULL, 66);
	assert_has(text, "--slowest 10 -- \\\n './my app'\n");
}

static void finds_many_faults_without_regions(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_FREE char *text = NULL;

	(void)state;
	sample_process(&snapshot, 812, "app", 400000);
	text = sample_render(&snapshot, NULL, NULL, 0);
	assert_has(text, "400000 minor faults in 1.00s of CPU time");
	assert_has(text, "regionstat stat -e +fault-time -d 10s -p 812\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(says_nothing_of_a_plain_run),
		cmocka_unit_test(blames_waiting_on_the_region_that_waited),
		cmocka_unit_test(quotes_names_in_the_command_for_a_slow_tail),
		cmocka_unit_test(finds_many_faults_without_regions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

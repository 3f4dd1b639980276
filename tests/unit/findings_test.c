#include "bpf/buckets.h"
#include "sample.h"

#include <string.h>

static void says_nothing_of_a_plain_run(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_FREE char *text = nullptr;

	(void)state;
	sample_process(&snapshot, 812, "app", 90);
	sample_region(&snapshot, 812, "f", 1000, 100000, 20);
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_lacks(text, "Findings");
}

static void blames_waiting_on_the_region_that_waited(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	size_t off_cpu = snapshot.events.count;
	AUTO_FREE char *text = nullptr;
	struct region_row *row;

	(void)state;
	sample_event(&snapshot, "off-cpu-time", UNIT_NS);
	sample_process(&snapshot, 812, "app", 0);
	sample_region(&snapshot, 812, "main", 1, 2000000000, 0)->total[off_cpu].value = 620000000;
	row = sample_region(&snapshot, 812, "load", 1, 1000000000, 0);
	row->self[off_cpu].value = row->total[off_cpu].value = 620000000;
	row->self[READ].value = row->total[READ].value = 196 << 20;
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(
		text,
		"62.0% of load is off-CPU, and it reads 196MiB from disk.\n regionstat stat -r load -e ");
	assert_has(text, " -p 812\n");
}

static void a_parked_goroutine_is_not_said_to_wait_for_a_cpu(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	size_t off_cpu = snapshot.events.count, blocks = off_cpu + 1, preemptions = off_cpu + 2;
	AUTO_FREE char *text = nullptr;
	struct region_row *row;

	sample_event(&snapshot, "off-cpu-time", UNIT_NS);
	sample_event(&snapshot, "voluntary-switches", UNIT_COUNT);
	sample_event(&snapshot, "involuntary-switches", UNIT_COUNT);
	row = sample_region(&snapshot, 812, "main.price", 1, 1000000000, 0);
	row->self[off_cpu].value = row->total[off_cpu].value = 900000000;
	row->self[blocks].value = row->total[blocks].value = COUNT_UNKNOWN;
	row->self[preemptions].value = row->total[preemptions].value = 40;
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, "90.0% of main.price is off-CPU.\n"
			 " regionstat profile -r main.price -e off-cpu-time -d 10s -p 812\n");
	assert_lacks(text, "--slowest");
}

static void quotes_names_in_the_command_for_a_slow_tail(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct region_row *row = sample_region(&snapshot, 812, "f<'a'>($x)", 980, 20000, 0);
	AUTO_FREE char *text = nullptr;

	(void)state;
	assert_int_equal(ARRAY_ADD(&snapshot.command, strdup("./my app")), 0);
	assert_int_equal(histogram_add(&row->latency, bucket_of(row->latency.max_ns = 1000000), 20),
			 0);
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, "takes 999us or more, against a median of 20.0us");
	assert_has(text, "stat -r 'f<'\\''a'\\''>($x)' --slowest 10 -- './my app'\n");
	free(text);
	text = sample_render(&snapshot, nullptr, nullptr, 66);
	assert_has(text, "--slowest 10 -- \\\n './my app'\n");
}

static void finds_many_faults_without_regions(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_FREE char *text = nullptr;

	(void)state;
	sample_process(&snapshot, 7, "idle", 10);
	sample_process(&snapshot, 812, "app", 400000);
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, "400000 minor faults in 1.00s of CPU time come from app 812.");
	assert_has(text, "regionstat profile -e page-faults -d 10s -p 812\n");
}

static void explains_the_slowest_calls_of_a_marker(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct slow_region *slow = ARRAY_PUSH(&snapshot.slowest);
	AUTO_FREE char *text = nullptr;

	(void)state;
	sample_region(&snapshot, 812, "parse", 1000, 100000, 0)->is_marker = true;
	*slow = (struct slow_region){.name = strdup("parse"),
				     .tail_calls = 10,
				     .typical_calls = 100,
				     .tail = snapshot_new_counts(&snapshot),
				     .typical = snapshot_new_counts(&snapshot)};
	slow->tail[WALL].value = 10 * 300000UL;
	slow->tail[FAULTS].value = 10 * 64UL;
	slow->typical[WALL].value = 100 * 100000UL;
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, "take 200us more than a typical call, with 64 more minor faults.");
	assert_has(text, "regionstat profile -r marker:parse -e page-faults -d 10s -p 812\n");
}

static void names_the_innermost_region_of_a_long_wait(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_FREE char *text = nullptr;

	(void)state;
	sample_estimate(&snapshot, sample_region(&snapshot, 812, "outer", 10, 2000, 0), 1000000,
			0.1F);
	sample_estimate(&snapshot, sample_region(&snapshot, 812, "inner", 10, 1000, 0), 1000000,
			0.1F)
		->outlasted = 2;
	ARRAY_EACH(row, &snapshot.regions) {
		row->long_waits = 13;
		row->longest_wait_ns = 300000000;
	}
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, " >=300ms\n");
	assert_has(text, "inner waited 13 times for 10.0ms or more; the longest wait took 300ms.\n"
			 " regionstat stat -r inner -e +waits --slowest 10 -d 10s -p 812\n");
	assert_has(text, "2 calls of inner outlasted a window");
}

static void tells_of_an_earlier_wait_however_short_the_self_time(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_FREE char *text = nullptr;

	sample_region(&snapshot, 812, "f", 10, 1000, 0)->longest_wait_ns = 300000000;
	text = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(text, "f was still in an earlier wait, which reached 300ms.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(says_nothing_of_a_plain_run),
		cmocka_unit_test(blames_waiting_on_the_region_that_waited),
		cmocka_unit_test(a_parked_goroutine_is_not_said_to_wait_for_a_cpu),
		cmocka_unit_test(quotes_names_in_the_command_for_a_slow_tail),
		cmocka_unit_test(explains_the_slowest_calls_of_a_marker),
		cmocka_unit_test(names_the_innermost_region_of_a_long_wait),
		cmocka_unit_test(tells_of_an_earlier_wait_however_short_the_self_time),
		cmocka_unit_test(finds_many_faults_without_regions),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "bpf/buckets.h"
#include "model/figures.h"
#include "model/merger.h"
#include "model/sampling.h"
#include "sample.h"

#include <string.h>

#include <math.h>

#define AUTO_MERGER CLEANUP(merger_free) struct merger

static void threads_merge_under_their_leaders_name(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();

	(void)state;
	sample_process(&snapshot, 10, "worker", 1)->task.tid = 11;
	sample_process(&snapshot, 10, "server", 2)->task.tid = 10;
	sample_process(&snapshot, 10, "worker", 4)->task.tid = 12;
	sample_region(&snapshot, 10, "f", 3, 100, 0)->task.tid = 11;
	sample_region(&snapshot, 10, "f", 4, 100, 0)->task.tid = 12;
	assert_int_equal(snapshot_group(&snapshot, BY_THREAD), 0);
	assert_int_equal(snapshot.processes.count, 3);
	assert_int_equal(snapshot_group(&snapshot, BY_PROCESS), 0);
	assert_int_equal(snapshot.processes.count, 1);
	assert_string_equal(snapshot.processes.items->task.comm, "server");
	assert_int_equal(snapshot.processes.items->task.tid, 0);
	assert_int_equal(snapshot.processes.items->total[FAULTS].value, 7);
	assert_int_equal(snapshot.processes.items->elapsed_ns, snapshot.elapsed_ns);
	assert_string_equal(snapshot.regions.items->task.comm, "server");
	assert_int_equal(snapshot.regions.items->calls, 7);
}

static void reused_pids_files_and_keys_stay_apart(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();

	(void)state;
	sample_process(&snapshot, 10, "a", 1)->task.cgroup = strdup("/x");
	sample_process(&snapshot, 10, "a", 1)->task.started_ns = 5;
	sample_region(&snapshot, 10, "f", 1, 1, 0);
	sample_region(&snapshot, 10, "f", 1, 1, 0)->file[1] = 'X';
	sample_region(&snapshot, 10, "f", 1, 1, 0)->key = (struct key){KEY_VALUE, strdup("")};
	sample_region(&snapshot, 10, "f", 1, 1, 0)->key.kind = KEY_UNREADABLE;
	for (enum grouping by = BY_PROCESS; by <= BY_CGROUP; by += BY_CGROUP) {
		assert_int_equal(snapshot_group(&snapshot, by), 0);
		assert_int_equal(snapshot.processes.count, 2);
	}
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	assert_int_equal(snapshot.processes.count, 1);
	assert_int_equal(snapshot.regions.count, 4);
}

static void unknowns_stay_unknown(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	const struct region_row *row;

	(void)state;
	sample_region(&snapshot, 1, "f", 1, 1, 5)->self[FAULTS].value = COUNT_UNKNOWN;
	sample_region(&snapshot, 2, "f", 1, 1, 6)->coverage.unknown = true;
	sample_region(&snapshot, 3, "f", 1, 1, 7)->total[FAULTS].share = 0.5;
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	row = snapshot.regions.items;
	assert_true(row->self[FAULTS].value == COUNT_UNKNOWN);
	assert_true(isnan(region_coverage(row)));
	assert_true(region_total(&snapshot, row, FAULTS).value == 18);
	assert_true(region_total(&snapshot, row, FAULTS).at_least);
	assert_true(region_total(&snapshot, row, FAULTS).estimated);
}

static void a_merged_estimate_is_the_sum_of_its_rows(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	const struct region_row *row;

	(void)state;
	sample_region(&snapshot, 1, "f", 10, 1, 1000);
	sample_region(&snapshot, 2, "f", 100, 1, 3)->coverage =
		(struct coverage){.observed_work_ns = 1, .work_ns = 100};
	sample_region(&snapshot, 3, "f", 20, 1, 50)->coverage =
		(struct coverage){.observed_work_ns = 4000, .work_ns = 8000};
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	row = snapshot.regions.items;
	assert_int_equal(row->calls, 130);
	assert_int_equal(region_estimated_calls(row), 10 + 10000 + 40);
	assert_int_equal(region_estimated_total(row, FAULTS).value, 1000 + 300 + 100);
	assert_int_equal(region_estimated_self(row, FAULTS).value, 1000 + 300 + 100);
	assert_true(region_coverage(row) == 130.0 / 10050);
}

/* A busy host that was sampled must outweigh a quiet one that was not. */
static void percentiles_and_means_weigh_rows_by_their_coverage(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	const struct region_row *row;

	(void)state;
	sample_region(&snapshot, 1, "f", 900, 1000000, 0);
	sample_region(&snapshot, 2, "f", 99, 1000, 99)->coverage =
		(struct coverage){.observed_work_ns = 1, .work_ns = 100};
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	row = snapshot.regions.items;
	assert_int_equal(histogram_calls(&row->latency), 999);
	assert_in_range(region_quantile(row, 0.9).value, 1000, 1032);
	assert_in_range(region_quantile(row, 0.95).value, 968000, 1000000);
	assert_float_equal(region_per_call(row, FAULTS).value, 9900.0 / 10800, 1e-6);
}

static void a_mean_survives_rows_of_few_calls(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();

	(void)state;
	for (int pid = 1; pid <= 2; pid++)
		sample_region(&snapshot, pid, "f", 3, 1000, 300)->coverage =
			(struct coverage){.observed_work_ns = 85, .work_ns = 100};
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	assert_float_equal(region_per_call(snapshot.regions.items, FAULTS).value, 100, 1e-6);
}

static void only_a_sample_that_is_thick_enough_is_scaled(void **state)
{
	static const struct coverage tenth = {.observed_work_ns = 1, .work_ns = 10};
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct region_row *row = sample_region(&snapshot, 1, "f", 1000, 1000, 145);

	(void)state;
	row->coverage = tenth;
	assert_true(region_total(&snapshot, row, FAULTS).value == 1450);
	assert_true(region_total(&snapshot, row, MAJOR).at_least);
	row->total[FAULTS].value = 143;
	assert_true(region_total(&snapshot, row, FAULTS).value == 143);
	assert_true(region_total(&snapshot, row, FAULTS).at_least);

	/* One call that slept as long as all others took: wall-time is unsure, cpu-time is not. */
	assert_int_equal(histogram_add(&row->latency, bucket_of(1000000), 1), 0);
	row->total[WALL].value += 1000000;
	assert_true(region_total(&snapshot, row, WALL).at_least);
	assert_true(region_total(&snapshot, row, CPU).value == 10000000);
	row->coverage.skewed = true;
	assert_true(region_total(&snapshot, row, CPU).at_least);
	assert_false(region_calls(row).at_least);
}

static void bursts_stop_the_scaling_of_page_faults_whatever_their_name(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct region_row *row = sample_region(&snapshot, 1, "f", 1000, 1000, 5000);

	(void)state;
	row->coverage = (struct coverage){1, 10, .bursty_faults = true};
	assert_true(region_total(&snapshot, row, FAULTS).value == 5000);
	assert_true(region_total(&snapshot, row, FAULTS).at_least);
	snapshot.events.items[FAULTS].is_page_fault = false;
	assert_true(region_total(&snapshot, row, FAULTS).value == 50000);
}

static void an_event_that_one_side_lacks_is_unknown(void **state)
{
	AUTO_SNAPSHOT plain = sample_empty(), more = sample_empty();
	AUTO_MERGER merger = {.by = BY_REGION, .sequential = true};
	size_t tsc = more.events.count;

	(void)state;
	sample_event(&more, "tsc", UNIT_COUNT);
	sample_region(&plain, 1, "both", 1, 1, 1);
	sample_region(&more, 1, "both", 1, 1, 1)->total[tsc].value = 9;
	sample_region(&more, 1, "one", 1, 1, 1)->total[tsc].value = 8;
	assert_int_equal(merger_add(&merger, &plain), 0);
	assert_int_equal(merger_add(&merger, &more), 0);
	assert_int_equal(merger.sum.elapsed_ns, 2 * plain.elapsed_ns);
	assert_int_equal(merger.sum.regions.items[0].total[FAULTS].value, 2);
	assert_true(merger.sum.regions.items[0].total[tsc].value == COUNT_UNKNOWN);
	assert_int_equal(merger.sum.regions.items[1].total[tsc].value, 8);
}

static struct snapshot plus(enum grouping by, const struct snapshot *a, const struct snapshot *b)
{
	AUTO_MERGER merger = {.by = by, .sequential = true};

	assert_int_equal(merger_add(&merger, a), 0);
	assert_int_equal(merger_add(&merger, b), 0);
	return TAKE_OR(merger.sum, (struct snapshot){});
}

static void merging_is_associative(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < 900; seed += 3) {
		enum grouping by = seed % (BY_CGROUP + 1);
		AUTO_SNAPSHOT a = sample_random(seed), b = sample_random(seed + 1),
			      c = sample_random(seed + 2);
		AUTO_SNAPSHOT ab = plus(by, &a, &b), bc = plus(by, &b, &c);
		AUTO_SNAPSHOT left = plus(by, &ab, &c), right = plus(by, &a, &bc);
		AUTO_FREE char *left_text = sample_render(&left, "json", nullptr, 0);
		AUTO_FREE char *right_text = sample_render(&right, "json", nullptr, 0);

		assert_string_equal(left_text, right_text);
	}
}

/* Makes each process's total what its regions' selves and its outside come to. */
static struct snapshot balanced(unsigned seed)
{
	struct snapshot snapshot = sample_random(seed);

	ARRAY_EACH(process, &snapshot.processes) {
		process->total[FAULTS].value = process->outside[FAULTS].value =
			rand_r(&seed) % 1000;
		ARRAY_EACH(row, &snapshot.regions) {
			if (row->task.pid != process->task.pid)
				continue;
			row->task.cgroup = strdup(process->task.cgroup);
			row->self[FAULTS].value = rand_r(&seed) % 1000;
			process->total[FAULTS].value += row->self[FAULTS].value;
		}
	}
	return snapshot;
}

static void selves_and_outside_add_up_however_rows_merge(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < 400; seed++) {
		AUTO_SNAPSHOT a = balanced(seed), b = balanced(seed + 1000);
		AUTO_SNAPSHOT sum = plus(seed % (BY_CGROUP + 1), &a, &b);

		assert_in_range(sum.processes.count, 1, 3);
		ARRAY_EACH(process, &sum.processes) {
			uint64_t faults = process->outside[FAULTS].value;

			ARRAY_EACH(row, &sum.regions)
				if (row->task.pid == process->task.pid &&
				    !optional_compare(row->task.cgroup, process->task.cgroup))
					faults += row->self[FAULTS].value;
			assert_int_equal(faults, process->total[FAULTS].value);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_merge_under_their_leaders_name),
		cmocka_unit_test(reused_pids_files_and_keys_stay_apart),
		cmocka_unit_test(unknowns_stay_unknown),
		cmocka_unit_test(a_merged_estimate_is_the_sum_of_its_rows),
		cmocka_unit_test(bursts_stop_the_scaling_of_page_faults_whatever_their_name),
		cmocka_unit_test(an_event_that_one_side_lacks_is_unknown),
		cmocka_unit_test(percentiles_and_means_weigh_rows_by_their_coverage),
		cmocka_unit_test(a_mean_survives_rows_of_few_calls),
		cmocka_unit_test(only_a_sample_that_is_thick_enough_is_scaled),
		cmocka_unit_test(merging_is_associative),
		cmocka_unit_test(selves_and_outside_add_up_however_rows_merge),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

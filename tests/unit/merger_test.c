#include "model/latency.h"
#include "model/merger.h"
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
	sample_bounds(&snapshot, sample_region(&snapshot, 2, "f", 1, 1, 6));
	sample_region(&snapshot, 3, "f", 1, 1, 7)->total[FAULTS].share = 0.5;
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	row = snapshot.regions.items;
	assert_true(row->self[FAULTS].value == COUNT_UNKNOWN);
	assert_true(isnan(region_coverage(row)));
	assert_true(region_total(row, FAULTS).value == 18);
	assert_true(region_total(row, FAULTS).at_least);
	assert_true(region_total(row, FAULTS).estimated);
}

static void a_merged_estimate_is_the_sum_of_its_rows(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	const struct region_row *row;

	(void)state;
	sample_region(&snapshot, 1, "f", 10, 1, 1000);
	sample_estimate(&snapshot, sample_region(&snapshot, 2, "f", 100, 1, 3), 100, 0.1F);
	sample_estimate(&snapshot, sample_region(&snapshot, 3, "f", 20, 1, 50), 2, 0.4F);
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	row = snapshot.regions.items;
	assert_int_equal(row->calls, 130);
	assert_int_equal(row->estimated.calls.value, 10 + 10000 + 40);
	assert_int_equal(row->estimated.total[FAULTS].value, 1000 + 300 + 100);
	assert_int_equal(row->estimated.self[FAULTS].value, 1000 + 300 + 100);
	assert_float_equal(row->estimated.total[FAULTS].noise, hypot(30, 40), 1e-3);
	assert_true(region_coverage(row) == 130.0 / 10050);
}

/* A busy host that was sampled must outweigh a quiet one that was not. */
static void percentiles_and_means_weigh_rows_by_their_coverage(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	const struct region_row *row;

	(void)state;
	sample_region(&snapshot, 1, "f", 900, 1000000, 0);
	sample_estimate(&snapshot, sample_region(&snapshot, 2, "f", 99, 1000, 99), 100, 0);
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	row = snapshot.regions.items;
	assert_int_equal(histogram_calls(&row->latency), 999);
	assert_in_range(region_quantile(row, 0.9).value, 1000, 1032);
	assert_in_range(region_quantile(row, 0.95).value, 968000, 1000000);
	assert_float_equal(region_per_call(row, FAULTS).value, 9900.0 / 10800, 1e-6);
}

static void calls_that_were_not_counted_leave_a_bound(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();

	(void)state;
	for (pid_t pid = 1; pid <= 4; pid++)
		sample_estimate(&snapshot,
				sample_region(&snapshot, pid, pid < 3 ? "f" : "g", 0, 1, 9), 1, 0)
			->estimated.calls.value = COUNT_UNKNOWN;
	sample_region(&snapshot, 5, "g", 7, 1, 9);
	assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
	assert_true(isnan(region_calls(&snapshot.regions.items[0]).value));
	assert_true(region_calls(&snapshot.regions.items[1]).value == 7);
	assert_true(region_calls(&snapshot.regions.items[1]).at_least);
	assert_false(region_total(&snapshot.regions.items[1], FAULTS).at_least);
	assert_true(region_per_call(&snapshot.regions.items[1], FAULTS).estimated);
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

/* As JSON. The last digits of errors depend on the order of a sum; errors_test checks the rest. */
static char *without_noise(struct snapshot *snapshot)
{
	ARRAY_EACH(row, &snapshot->regions) {
		row->estimated.calls.noise = 0;
		row->latency_error_ns = 0;
		for (size_t i = 0; region_is_estimated(row) && i < snapshot->events.count; i++)
			row->estimated.total[i].noise = row->estimated.self[i].noise = 0;
	}
	return sample_render(snapshot, "json", nullptr, 0);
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
		AUTO_FREE char *left_text = without_noise(&left),
			       *right_text = without_noise(&right);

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
		cmocka_unit_test(an_event_that_one_side_lacks_is_unknown),
		cmocka_unit_test(percentiles_and_means_weigh_rows_by_their_coverage),
		cmocka_unit_test(calls_that_were_not_counted_leave_a_bound),
		cmocka_unit_test(merging_is_associative),
		cmocka_unit_test(selves_and_outside_add_up_however_rows_merge),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

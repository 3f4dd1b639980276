/* Many processes: folded by name, their share of a CPU, and their resident memory. */
#include "model/merger.h"
#include "sample.h"

/* In 2 s: a server with 1 s of CPU time, 4,000 compilers with 0.2 ms each, 30 idle daemons. */
static struct snapshot busy_host(void)
{
	struct snapshot snapshot = sample_empty();
	struct process_row *row = sample_process(&snapshot, 1, "server", 0);

	row->resident_bytes = 96 << 20;
	row->resident_growth_bytes = -(2 << 20);
	for (pid_t pid = 2; pid < 4032; pid++) {
		char name[32];

		snprintf(name, sizeof(name), "daemon%d", pid);
		row = sample_process(&snapshot, pid, pid < 32 ? name : "cc", 0);
		row->total[CPU].value = pid < 32 ? 1000000 : 200000;
		row->elapsed_ns = row->total[WALL].value = row->total[CPU].value;
	}
	return snapshot;
}

static void short_processes_fold_by_name_and_take_their_place(void **)
{
	AUTO_SNAPSHOT snapshot = busy_host();
	AUTO_FREE char *text = sample_render(&snapshot, nullptr, nullptr, 0);

	assert_has(text, "server 1 2.00s 1.00s 50.0% 96.0MiB -2.00MiB\n"
			 " cc, 4000 processes 800ms 800ms 40.0% - -\n"
			 " daemon10 10 1.00ms 1.00ms 0.05% - -\n");
	assert_has(text, " 20 others 20.0ms ");
}

static void by_comm_has_a_row_for_each_name(void **)
{
	AUTO_SNAPSHOT snapshot = busy_host();
	AUTO_FREE char *json = nullptr, *csv = nullptr;
	AUTO_SNAPSHOT read = {};

	assert_int_equal(snapshot_group(&snapshot, BY_COMM), 0);
	json = sample_render(&snapshot, "json", nullptr, 0);
	read = sample_read(json);
	assert_int_equal(read.by, BY_COMM);
	assert_int_equal(read.processes.count, 32);
	assert_int_equal(read.processes.items[0].resident_growth_bytes, -(2 << 20));
	assert_string_equal(read.processes.items[1].task.comm, "cc");
	assert_int_equal(read.processes.items[1].task.pid, 0);
	assert_int_equal(read.processes.items[1].total[CPU].value, 800000000);
	csv = sample_render(&read, "csv", nullptr, 0);
	assert_has(csv, ",100663296,-2097152\r\n");
}

static void over_intervals_growth_adds_up_and_the_size_is_the_last(void **)
{
	CLEANUP(merger_free) struct merger merger = {.by = BY_COMM, .sequential = true};

	for (uint64_t interval = 1; interval <= 3; interval++) {
		AUTO_SNAPSHOT snapshot = sample_empty();

		for (pid_t pid = 1; pid <= 2; pid++) {
			struct process_row *row = sample_process(&snapshot, pid, "worker", 0);

			row->resident_bytes = 1000 + 10 * interval;
			row->resident_growth_bytes = 10;
		}
		assert_int_equal(merger_add(&merger, &snapshot), 0);
	}
	assert_int_equal(merger.sum.processes.items->resident_bytes, 2060);
	assert_int_equal(merger.sum.processes.items->resident_growth_bytes, 60);
}

static void a_result_without_regions_suggests_auto_for_its_target(void **)
{
	AUTO_SNAPSHOT snapshot = busy_host();
	AUTO_FREE char *without = nullptr, *with = nullptr;

	snapshot.target = strdup("--unit 'my app'");
	without = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_has(without, "regionstat stat -r auto -d 10s --unit 'my app'\n");
	sample_region(&snapshot, 1, "work", 1, 1, 0);
	with = sample_render(&snapshot, nullptr, nullptr, 0);
	assert_lacks(with, "-r auto");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_processes_fold_by_name_and_take_their_place),
		cmocka_unit_test(by_comm_has_a_row_for_each_name),
		cmocka_unit_test(over_intervals_growth_adds_up_and_the_size_is_the_last),
		cmocka_unit_test(a_result_without_regions_suggests_auto_for_its_target),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

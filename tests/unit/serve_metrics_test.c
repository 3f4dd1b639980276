/* Snapshots -> records -> a counter set -> the text of a scrape. */
#include "base/clock.h"
#include "sample.h"
#include "serve/exposition.h"
#include "serve/labels.h"
#include "serve/metric_name.h"

#include <string.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "0a1b2c3d-1111-2222-3333-444455556666"
#define AUTO_WATCH CLEANUP(watch_free) struct watch

static struct watch new_watch(void)
{
	return (struct watch){.job = {.name = strdup("t"), .limits = {1000, 60 * NS_PER_S}}};
}

/* Adds the snapshot at a time, and returns the scrape. */
static char *report(struct watch *watch, const struct snapshot *snapshot, uint64_t at_s)
{
	AUTO_FREE char *records = nullptr;
	const struct record *summary;
	size_t size;
	char *text;
	FILE *to = open_memstream(&records, &size);

	assert_int_equal(records_write_report(to, snapshot, 1 << LABEL_COMM), 0);
	fclose(to);
	for (summary = (void *)records; summary->kind != RECORD_SUMMARY;)
		summary = record_next(summary);
	assert_int_equal(counters_add(&watch->counters, (void *)records, summary,
				      &watch->job.limits, at_s * NS_PER_S),
			 0);
	to = open_memstream(&text, &size);
	assert_int_equal(exposition_write(to, &(struct watches){{watch, 1, 1}}, true, 0), 0);
	fclose(to);
	return text;
}

static void estimates_add_up_over_rows_of_unlike_coverage(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_WATCH watch = new_watch();
	AUTO_FREE char *text = nullptr;

	(void)state;
	snapshot.elapsed_ns = 15 * NS_PER_S;
	sample_region(&snapshot, 1, "f", 10, 1000, 20);
	sample_estimate(&snapshot, sample_region(&snapshot, 2, "f", 100, 1000, 300), 50, 0.1F);
	sample_bounds(&snapshot, sample_region(&snapshot, 3, "f", 1, 1000, 0));
	sample_bounds(&snapshot, sample_region(&snapshot, 4, "f", 1, 1000, 0));
	sample_estimate(&snapshot, sample_region(&snapshot, 4, "unprobed", 0, 0, 8), 1, 0)
		->estimated.calls.value = COUNT_UNKNOWN;
	ARRAY_EACH(region, &snapshot.regions)
		free(TAKE(region->task.comm));
	free(report(&watch, &snapshot, 1));
	text = report(&watch, &snapshot, 2);
	assert_has(text, "region_observed_calls_total{target=\"t\",region=\"f\"} 224\n");
	assert_has(text, "region_calls_total{target=\"t\",region=\"f\"} 10024\n");
	assert_has(text, "region_calls_error_margin_total{target=\"t\",region=\"f\"} 1000\n");
	assert_has(text, "region_duration_seconds_count{target=\"t\",region=\"f\"} 10024\n");
	assert_has(text, "region_duration_seconds_sum{target=\"t\",region=\"f\"} 0.010024000\n");
	assert_has(text, "region_minor_faults_total{target=\"t\",region=\"f\"} 30040\n");
	assert_has(text,
		   "region_minor_faults_error_margin_total{target=\"t\",region=\"f\"} 3000\n");
	assert_has(text, "region_minor_faults_total{target=\"t\",region=\"unprobed\"} 16\n");
	assert_lacks(text, "calls_total{target=\"t\",region=\"unprobed\"}");
	assert_has(text, "uncertain_seconds_total{target=\"t\",region=\"f\"} 30.000000000\n");
}

static void the_sum_of_durations_is_of_the_calls_in_the_histogram(void **)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_WATCH watch = new_watch();
	AUTO_FREE char *text = nullptr;

	snapshot.elapsed_ns = NS_PER_S;
	sample_bounds(&snapshot, sample_region(&snapshot, 1, "bound", 10, 1000, 0))
		->estimated.total[WALL] = (struct count){.value = NS_PER_S, .share = 1};
	sample_estimate(&snapshot, sample_region(&snapshot, 1, "untimed", 0, 0, 0), 1, 0)
		->estimated.calls.value = 1000;
	ARRAY_EACH(region, &snapshot.regions)
		free(TAKE(region->task.comm));
	text = report(&watch, &snapshot, 1);
	assert_has(text, "duration_seconds_sum{target=\"t\",region=\"bound\"} 0.000010000\n");
	assert_has(text, "uncertain_seconds_total{target=\"t\",region=\"untimed\"} 1.000000000\n");
}

static void a_duration_goes_below_the_next_power_of_two(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_WATCH watch = new_watch();
	AUTO_FREE char *text = nullptr;

	(void)state;
	sample_region(&snapshot, 1, "f", 1, 1023, 0);
	sample_region(&snapshot, 1, "f", 10, 1025, 0);
	sample_region(&snapshot, 1, "f", 100, 100 * NS_PER_S, 0);
	text = report(&watch, &snapshot, 1);
	assert_has(text, "le=\"5.12e-07\"} 0\n");
	assert_has(text, "le=\"1.024e-06\"} 1\n");
	assert_has(text, "le=\"68.719476736\"} 11\n");
	assert_has(text, "le=\"+Inf\"} 111\n");
	assert_has(text, "} 10000.000011273\n");
}

static void what_is_not_known_has_no_series(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_WATCH watch = new_watch();
	AUTO_FREE char *before = nullptr, *after = nullptr;

	(void)state;
	sample_process(&snapshot, 1, "a", 5);
	sample_region(&snapshot, 1, "f", 1, 1000, 0)->total[FAULTS].value = COUNT_UNKNOWN;
	before = report(&watch, &snapshot, 1);
	assert_has(before, "process_minor_faults_total{target=\"t\",comm=\"a\"} 5\n");
	assert_lacks(before, "region_minor_faults");
	assert_lacks(before, "cycles_total");
	snapshot.events.items[FAULTS].reason = strdup("dropped");
	after = report(&watch, &snapshot, 2);
	assert_lacks(after, "minor_faults_total");
	assert_has(after, "event=\"minor-faults\"} 0\n");
}

static void an_event_that_returns_leaves_a_count_of_its_gap(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_WATCH watch = new_watch();
	AUTO_FREE char *text = nullptr;

	(void)state;
	snapshot.elapsed_ns = 2 * NS_PER_S;
	sample_region(&snapshot, 1, "f", 1, 1000, 7);
	free(TAKE(snapshot.regions.items->task.comm));
	free(report(&watch, &snapshot, 1));
	snapshot.events.items[FAULTS].reason = strdup("dropped");
	free(report(&watch, &snapshot, 2));
	free(TAKE(snapshot.events.items[FAULTS].reason));
	text = report(&watch, &snapshot, 3);
	assert_has(text, "region_minor_faults_total{target=\"t\",region=\"f\"} 14\n");
	assert_has(text, "uncertain_seconds_total{target=\"t\",region=\"f\"} 2.000000000\n");
	assert_has(text,
		   "uncounted_seconds_total{target=\"t\",event=\"minor-faults\"} 2.000000000\n");
	assert_has(text, "target_lost_total{target=\"t\"} 1\n");
}

static void a_quiet_region_lasts_as_long_as_its_process_and_its_settings(void **state)
{
	AUTO_SNAPSHOT busy = sample_empty();
	AUTO_SNAPSHOT quiet = sample_empty();
	AUTO_WATCH watch = new_watch();
	AUTO_FREE char *later = nullptr, *changed = nullptr;
	struct region_row *keyed;

	(void)state;
	sample_process(&busy, 1, "gone", 1);
	sample_region(&busy, 2, "seldom", 1, 1000, 0);
	keyed = sample_region(&busy, 2, "keyed", 1, 1000, 0);
	keyed->key = (struct key){KEY_VALUE, strdup("k")};
	sample_process(&quiet, 2, keyed->task.comm, 1);
	free(report(&watch, &busy, 1));
	later = report(&watch, &quiet, 100);
	assert_has(later, "seldom");
	assert_lacks(later, "keyed");
	assert_lacks(later, "gone");
	counters_note_change(&watch.counters);
	changed = report(&watch, &quiet, 200);
	assert_lacks(changed, "seldom");
}

static void a_cgroup_tells_the_unit_container_and_pod(void **state)
{
	static const char *const CASES[][2] = {
		{"/", ""},
		{"/system.slice/a.service/worker", ",unit=\"a.service\""},
		{"/user.slice/user@1.service/app.slice/b.scope", ",unit=\"b.scope\""},
		{"/system.slice/docker-" ID ".scope/init.scope", ",container=\"" ID "\""},
		{"/machine.slice/libpod-conmon-" ID ".scope",
		 ",unit=\"libpod-conmon-" ID ".scope\""},
		{"/kubepods/burstable/pod" UID "/" ID, ",container=\"" ID "\",pod=\"" UID "\""},
		{"/system.slice/podman.service", ",unit=\"podman.service\""},
	};

	(void)state;
	for (size_t i = 0; i < LENGTH(CASES); i++) {
		char text[512] = "";
		FILE *to = fmemopen(text, sizeof(text), "w");

		labels_write_task(to, &(struct task_info){.cgroup = (char *)CASES[i][0]},
				  DEFAULT_LABELS);
		fclose(to);
		assert_string_equal(text, CASES[i][1]);
	}
}

static void long_names_are_cut_and_stay_apart(void **state)
{
	char name[3 * LABEL_VALUE_LIMIT] = "";
	AUTO_FREE char *one = nullptr, *other = nullptr;

	(void)state;
	memset(name, 'a', sizeof(name) - 1);
	one = labels_one("region", name);
	name[sizeof(name) - 2] = 'b';
	other = labels_one("region", name);
	assert_in_range(strlen(one), LABEL_VALUE_LIMIT, LABEL_VALUE_LIMIT + 40);
	assert_string_not_equal(one, other);
}

static void an_event_gets_a_name_by_the_rules(void **state)
{
	static const struct {
		const char *event, *metric;
		enum unit unit;
	} CASES[] = {
		{"off-cpu-time", "off_cpu_seconds", UNIT_NS},
		{"cycles:k", "cycles_kernel", UNIT_COUNT},
		{"L1-dcache-load-misses", "l1_dcache_load_misses", UNIT_COUNT},
		{"cpu/event=0x3c,umask=1/", "cpu_event_0x3c_umask_1", UNIT_COUNT},
	};

	(void)state;
	for (size_t i = 0; i < LENGTH(CASES); i++) {
		AUTO_FREE char *metric = metric_name_of(CASES[i].event, CASES[i].unit);

		assert_string_equal(metric, CASES[i].metric);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(estimates_add_up_over_rows_of_unlike_coverage),
		cmocka_unit_test(the_sum_of_durations_is_of_the_calls_in_the_histogram),
		cmocka_unit_test(a_duration_goes_below_the_next_power_of_two),
		cmocka_unit_test(what_is_not_known_has_no_series),
		cmocka_unit_test(an_event_that_returns_leaves_a_count_of_its_gap),
		cmocka_unit_test(a_quiet_region_lasts_as_long_as_its_process_and_its_settings),
		cmocka_unit_test(a_cgroup_tells_the_unit_container_and_pod),
		cmocka_unit_test(long_names_are_cut_and_stay_apart),
		cmocka_unit_test(an_event_gets_a_name_by_the_rules),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

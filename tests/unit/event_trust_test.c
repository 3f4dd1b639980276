/* What keeps a real PMU's figures right: self-checks, the trampoline's part, and precise samples.
 */
#include "costs/trampoline.h"
#include "events/listing.h"
#include "events/sampler.h"
#include "events/workload.h"
#include "tests/unit/fake_pmu.h"

#include <linux/perf_event.h>

static void make_guest(struct fake_pmu *fake)
{
	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_x86(fake, 0, 6, 0x8f);
	fake_pmu_write(fake, "devices/system/cpu/modalias",
		       "cpu:type:x86,ven0000fam0006mod008F:feature:,0000,009F");
}

static void a_filtered_event_is_unavailable_in_every_spelling(void **state)
{
	struct fake_pmu *fake = *state;
	const struct event *events;

	make_guest(fake);
	fake_pmu_write(fake, "filtered/4:20d1", "");
	fake_pmu_write(fake, "filtered/0:5", "");
	fake_pmu_write(fake, "filtered/3:10003", "");
	events = fake_pmu_parse(fake, "L3-misses,r20d1,cpu/event=0xd1,umask=0x20/,PAPI_L3_DCH,"
				      "branch-misses:k,dTLB-load-misses,L3-accesses,cycles:k");
	for (int i = 0; i < 6; i++)
		assert_contains(events[i].reason, "stayed at 0");
	assert_int_equal(fake->set->layout.counter_count, 2);
}

static void a_zero_is_believed_only_of_a_longer_loop_that_was_counted(void **state)
{
	struct fake_pmu *fake = *state;
	const struct event *events;

	make_guest(fake);
	fake_pmu_write(fake, "rare/0:3", "");
	fake_pmu_write(fake, "busy/0:0", "");
	events = fake_pmu_parse(fake, "cache-misses,cycles");
	assert_int_equal(events[0].check.outcome, CHECK_PASSED);
	assert_int_equal(events[1].check.outcome, CHECK_UNPROVEN);
	assert_int_equal(fake->set->layout.counter_count, 2);
}

static void an_event_that_need_not_rise_is_only_doubted_and_only_in_a_guest(void **state)
{
	struct fake_pmu *fake = *state;

	make_guest(fake);
	fake_pmu_write(fake, "filtered/4:2c1", "");
	assert_true(event_available(fake_pmu_parse(fake, "r2c1")));
	assert_contains(fake_pmu_parse(fake, "r2c1")->counted, "a hypervisor may");
	fake_pmu_x86(fake, 0, 6, 0x8f);
	assert_string_equal(fake_pmu_parse(fake, "r2c1")->counted, "");
}

static void count_outcome(void *counts, const struct self_check_entry *entry)
{
	((unsigned *)counts)[entry->outcome]++;
	assert_int_equal(entry->count, entry->outcome == CHECK_PASSED ? FAKE_PMU_COUNT : 0);
}

static void doctor_is_given_each_self_check(void **state)
{
	unsigned counts[CHECK_FAILED + 1] = {};
	struct fake_pmu *fake = *state;

	make_guest(fake);
	fake_pmu_write(fake, "filtered/4:20d1", "");
	fake_pmu_write(fake, "lacks/0:3", "");
	fake_pmu_parse(fake, "cycles");
	self_check_walk(&fake->host, count_outcome, counts);
	assert_int_equal(counts[CHECK_PASSED], 10);
	assert_int_equal(counts[CHECK_FAILED], 1);
}

/* Software counters stand in for the PMU: one always rises, and the other never does. */
static void the_kernel_counts_the_workload(void **)
{
	struct pmu_host host = {.core_count = 1};
	struct counter counter = {.on = {{true, PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_CLOCK}}},
				  .mode = MODE_USER};
	struct workload_reading reading;
	int status;

	assert_int_equal(workload_run(1), 0);
	status = pmu_count_workload(&host, &counter, 1, &reading);
	if (status == -EACCES || status == -EPERM || status == -EAGAIN) {
		print_message("perf events are not allowed, or the thread changed its CPU\n");
		skip();
	}
	assert_int_equal(status, 0);
	assert_true(reading.count > 0);
	counter.on[0].config[0] = PERF_COUNT_SW_DUMMY;
	status = pmu_count_workload(&host, &counter, 1, &reading);
	assert_true(status == -EAGAIN || (!status && !reading.count));
}

enum {
	ENTRIES = 2,
	EXITS,
	INSTRUCTIONS,
	MISSES,
	RUNNING,
	MISSED
};

static void the_trampoline_is_taken_out_of_user_mode(void **state)
{
	/* Ten calls. Of the plain ones, the counters saw half. */
	const struct call_sums hooked = {{[ENTRIES] = 10, [INSTRUCTIONS] = 80, 10, 100},
					 {[EXITS] = 10, [INSTRUCTIONS] = 70, 12, 100}};
	const struct call_sums plain = {{[INSTRUCTIONS] = 10, 0, 50, 50},
					{[INSTRUCTIONS] = 30, 1, 50, 50}};
	/* A thousand calls, each with one call inside it. */
	const uint64_t slots[SLOT_LIMIT] = {[ENTRIES] = 2000, 1000, 50000, 3500, 100};
	struct fake_pmu *fake = *state;
	struct probe_rates rates = {};
	struct count *counts;

	make_guest(fake);
	fake_pmu_parse(fake, "instructions,branch-misses");
	assert_int_equal(fake->set->layout.of_source[SOURCE_TRAMPOLINE_ENTRIES], SLOT_NONE);
	fake->may_hook_returns = true;
	fake_pmu_parse(fake, "instructions,branch-misses");
	trampoline_derive(&fake->set->layout, &hooked, &plain, &rates);
	counts = event_counts((struct counting){fake->set, .rates = &rates}, slots);
	assert_int_equal(counts[1].value, 50000 - 2000 * 6 - 1000);
	assert_float_equal(counts[1].bias, 0, 0);
	assert_int_equal(counts[2].value, 500);
	assert_float_equal(counts[2].bias, 900, 0.01);
	free(counts);

	/* Where a counter's turn never came in calibration, nothing is taken out. */
	trampoline_derive(&fake->set->layout, &hooked, &(struct call_sums){.inside[MISSED] = 1},
			  &rates);
	assert_float_equal(rates.per_trampoline_entry[INSTRUCTIONS], 0, 0);
}

static unsigned precision_of(struct fake_pmu *fake, const char *name)
{
	const struct event *event = fake_pmu_parse(fake, name);

	return sampler_precision(&fake->host, event->terms[0].counter);
}

static void samples_are_precise_where_that_is_offered(void **state)
{
	struct fake_pmu *fake = *state;

	make_guest(fake);
	assert_int_equal(precision_of(fake, "L3-misses"), 0);
	fake_pmu_file(fake, "cpu", "caps/max_precise", "1");
	assert_int_equal(precision_of(fake, "L3-misses"), 1);
	fake_pmu_file(fake, "cpu", "caps/max_precise", "3");
	assert_int_equal(precision_of(fake, "L3-misses"), PRECISE_NO_SKID);
	assert_int_equal(precision_of(fake, "alignment-faults"), 0);
	fake_pmu_write(fake, "imprecise/0:3", "");
	assert_int_equal(precision_of(fake, "cache-misses"), 0);
}

static void a_cpu_that_is_newer_than_libpfm_is_named_as_the_cause(void **state)
{
	struct fake_pmu *fake = *state;

	make_guest(fake);
	assert_int_equal(fake_pmu_try_parse(fake, "mem_load_retired.l3_miss:u"), -ENOENT);
	assert_contains(fake->error.text, "newer than the installed libpfm4");
	assert_int_equal(fake_pmu_try_parse(fake, "minor_faults"), -ENOENT);
	assert_contains(fake->error.text, "did you mean: minor-faults");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_PMU_TEST(a_filtered_event_is_unavailable_in_every_spelling),
		FAKE_PMU_TEST(a_zero_is_believed_only_of_a_longer_loop_that_was_counted),
		FAKE_PMU_TEST(an_event_that_need_not_rise_is_only_doubted_and_only_in_a_guest),
		FAKE_PMU_TEST(doctor_is_given_each_self_check),
		cmocka_unit_test(the_kernel_counts_the_workload),
		FAKE_PMU_TEST(the_trampoline_is_taken_out_of_user_mode),
		FAKE_PMU_TEST(samples_are_precise_where_that_is_offered),
		FAKE_PMU_TEST(a_cpu_that_is_newer_than_libpfm_is_named_as_the_cause),
	};

	/* All that libpfm4 finds on an Intel CPU that it does not know. */
	setenv("LIBPFM_FORCE_PMU", "ix86arch", 1);
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

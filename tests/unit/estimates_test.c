/* Threads' records to the calls that are in no row. One region, and windows of 1 ms in every 100.
 */
#include "base/cleanup.h"
#include "base/clock.h"
#include "budget/estimates.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define FREED CLEANUP(estimates_free)

enum {
	THREADS_MOST = 8,
	GAP_MS = 99,
	HIT_NS = 1000
};

/* It is always on a CPU. */
struct runner {
	uint32_t pid, key;
	double work_ns; /* for each call */
	bool misses_window;
};

static void add_cycle(struct estimates *estimates, const struct runner *runners, size_t count)
{
	struct work_record gap[THREADS_MOST], window[2 * THREADS_MOST];
	size_t seen = 0;

	if (!estimates->regions.count)
		ARRAY_PUSH(&estimates->regions);
	for (uint32_t i = 0; i < count; i++) {
		struct work_record record = {runners[i].pid, .program = 1, .tid = i, .window = 1};
		double calls = NS_PER_MS / (runners[i].work_ns + HIT_NS);

		gap[i] = record;
		gap[i].cpu_ns = GAP_MS * NS_PER_MS;
		if (runners[i].misses_window)
			continue;
		window[seen] = window[seen + 1] = record;
		window[seen].cpu_ns = NS_PER_MS;
		window[seen].probe_ns = window[seen].measured_ns = (uint64_t)(calls * HIT_NS);
		seen++;
		window[seen].key = runners[i].key;
		window[seen++].calls = (uint32_t)calls;
	}
	estimates->regions.items->probing = PROBING_OUT;
	estimates_add(estimates, &(struct stretch){.records = gap, .count = count});
	estimates->regions.items->probing = PROBING_COUNT;
	estimates_add(estimates, &(struct stretch){window, seen, 1, .until_ns = NS_PER_MS});
}

/* The sum over a process's keys, or with 0 over all processes. */
static struct estimate reported(const struct estimates *estimates, uint32_t pid)
{
	CLEANUP(budget_report_free) struct budget_report report = {};
	struct estimate sum = {};

	assert_int_equal(estimates_report(estimates, &report), 0);
	ARRAY_EACH(unseen, &report.calls)
		if (!pid || unseen->aggregate == pid)
			sum = (struct estimate){sum.calls + unseen->calls,
						hypot(sum.noise, unseen->noise),
						sum.bias + unseen->bias};
	return sum;
}

static void assert_calls(struct estimate estimate, double calls)
{
	assert_float_equal(estimate.calls / calls, 1, 0.06);
}

static void each_thread_is_weighted_by_its_own_slowdown(void ** /* state */)
{
	FREED struct estimates estimates = {};

	for (int i = 0; i < 10; i++)
		add_cycle(&estimates, (struct runner[]){{1, .work_ns = 250}, {1, .work_ns = 1e4}},
			  2);
	assert_calls(reported(&estimates, 1), 1e9 / 250 + 1e9 / 1e4);
}

static void processes_that_take_turns_have_rates_of_their_own(void ** /* state */)
{
	FREED struct estimates estimates = {};

	for (int i = 0; i < 10; i++)
		add_cycle(&estimates,
			  (struct runner[]){{1, .work_ns = 1e3, .misses_window = i % 2},
					    {2, .work_ns = 1e4, .misses_window = !(i % 2)}},
			  2);
	assert_calls(reported(&estimates, 1), 1e6);
	assert_calls(reported(&estimates, 2), 1e5);
}

static void a_process_that_no_window_saw_gets_its_programs_rate(void ** /* state */)
{
	FREED struct estimates estimates = {};

	for (uint32_t i = 0; i < 10; i++)
		add_cycle(&estimates,
			  (struct runner[]){{1 + i, .work_ns = 1e4},
					    {100 + i, .work_ns = 1e4, .misses_window = true}},
			  2);
	assert_calls(reported(&estimates, 0), 2e5);
	assert_calls(reported(&estimates, 100), 1e4);
	assert_true(reported(&estimates, 100).noise > 1e4);
}

static void a_job_gets_the_rate_of_the_program_that_it_execs(void ** /* state */)
{
	FREED struct estimates estimates = {};
	struct work_record forked = {100, .program = 2, .cpu_ns = 1};

	estimates_add(&estimates, &(struct stretch){.records = &forked, .count = 1});
	for (uint32_t i = 0; i < 10; i++)
		add_cycle(&estimates,
			  (struct runner[]){{1, .work_ns = 1e4},
					    {100 + i, .work_ns = 1e4, .misses_window = true}},
			  2);
	assert_calls(reported(&estimates, 100), 1e4);
}

static void keys_that_rise_and_fall_together_keep_their_noise_in_a_sum(void ** /* state */)
{
	FREED struct estimates whole = {};
	FREED struct estimates split = {};

	for (int i = 0; i < 20; i++) {
		struct runner runners[4];

		for (size_t each = 0; each < LENGTH(runners); each++)
			runners[each] = (struct runner){1, .work_ns = i % 2 ? 1e4 : 1e5};
		add_cycle(&whole, runners, LENGTH(runners));
		for (uint32_t each = 0; each < LENGTH(runners); each++)
			runners[each].key = each;
		add_cycle(&split, runners, LENGTH(runners));
	}
	assert_calls(reported(&split, 1), reported(&whole, 1).calls);
	assert_float_equal(reported(&split, 1).noise / reported(&whole, 1).noise, 1, 0.01);
}

static void an_interval_with_no_window_carries_the_rate_with_a_wide_error(void ** /* state */)
{
	FREED struct estimates estimates = {};

	for (int i = 0; i < 10; i++)
		add_cycle(&estimates, &(struct runner){1, .work_ns = 1e4}, 1);
	estimates_restart(&estimates);
	add_cycle(&estimates, &(struct runner){1, .work_ns = 1e4, .misses_window = true}, 1);
	assert_calls(reported(&estimates, 1), 1e4);
	assert_true(reported(&estimates, 1).noise > 9e3);
}

static void a_process_that_is_not_kept_is_reported_no_more(void ** /* state */)
{
	FREED struct estimates estimates = {};

	add_cycle(&estimates, (struct runner[]){{1, .work_ns = 1e4}, {2, .work_ns = 1e4}}, 2);
	estimates_keep(&estimates, 2);
	estimates_sweep(&estimates);
	assert_true(reported(&estimates, 1).calls == 0);
	assert_calls(reported(&estimates, 2), 1e4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_thread_is_weighted_by_its_own_slowdown),
		cmocka_unit_test(processes_that_take_turns_have_rates_of_their_own),
		cmocka_unit_test(a_process_that_no_window_saw_gets_its_programs_rate),
		cmocka_unit_test(a_job_gets_the_rate_of_the_program_that_it_execs),
		cmocka_unit_test(keys_that_rise_and_fall_together_keep_their_noise_in_a_sum),
		cmocka_unit_test(an_interval_with_no_window_carries_the_rate_with_a_wide_error),
		cmocka_unit_test(a_process_that_is_not_kept_is_reported_no_more),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

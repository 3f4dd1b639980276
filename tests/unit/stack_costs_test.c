/* What stacks may cost, and the error that sampling leaves in a profile. */
#include "profiler/goroutine_poller.h"
#include "profiler/recording.h"
#include "profiler/sources.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void polls_and_other_stacks_share_what_the_hooks_leave(void **)
{
	struct goroutine_poller poller = {.budget = 0.02, .has_processes = true};

	for (int quarters = 1; quarters <= 8; quarters++) {
		double rate = poller.budget * quarters / 4;
		double others = STACKS_SUM_SHARE * goroutine_poller_take_share(&poller, rate);

		assert_true(goroutine_poller_rate(&poller) > 0);
		assert_true(others + goroutine_poller_rate(&poller) <
			    STACKS_SUM_SHARE * rate * 1.001);
	}
}

/* Of 100 stacks, at 95% and as a share of their value. */
static double error_of(enum sampler_kind kind, enum stack_source source, uint32_t weight)
{
	struct sampler sampler = {.kind = kind, .minor = true, .counter.mode = MODE_ALL};
	struct recording recording = {.request = &(struct request){.profile = &sampler}};
	const struct stack_tally tally = {.key = {.source = source, .weight = weight},
					  .sums = {.observed = 50, .amount = 1'000'000}};
	double error;

	assert_int_equal(recording_add(&recording, &tally, nullptr), 0);
	assert_int_equal(recording_add(&recording, &tally, nullptr), 0);
	assert_int_equal(recording.stacks.count, 1);
	error = 2 * sqrt(recording.stacks.items->variance) / recording.stacks.items->value;
	recording_free(&recording);
	return error;
}

static void only_what_was_sampled_has_an_error(void **)
{
	assert_float_equal(error_of(SAMPLER_COUNTER, STACKS_TIMER, 1), 0.2, 1e-6);
	assert_float_equal(error_of(SAMPLER_FAULTS, STACKS_FAULTS, 1), 0, 1e-6);
	assert_float_equal(error_of(SAMPLER_FAULTS, STACKS_FAULTS, 4), 0.2 * sqrt(0.75), 1e-6);
	assert_float_equal(error_of(SAMPLER_WAITS, STACKS_WAITS, 1), 0, 1e-6);
	assert_true(error_of(SAMPLER_WAITS, STACKS_WAITS, 64) > 0.2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(polls_and_other_stacks_share_what_the_hooks_leave),
		cmocka_unit_test(only_what_was_sampled_has_an_error),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

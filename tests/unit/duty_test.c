#include "budget/duty.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static constexpr double RATE = 0.01;
static constexpr double MINUTE_NS = 60e9;

struct outcome {
	double cost; /* for each ns */
	double seen; /* the weighted share of the time */
};

/* A minute of a hook that costs `cost` for each ns in which it is in. */
static struct outcome simulate(double cost)
{
	double spent_ns = 0, seen_ns = 0;
	uint64_t now_ns = 0;
	struct duty duty;

	duty_start(&duty, now_ns, RATE);
	while ((double)now_ns < MINUTE_NS) {
		double in_ns = duty.is_attached ? (double)(duty.wake_ns - now_ns) : 0;

		spent_ns += cost * in_ns;
		seen_ns += (double)duty.weight * in_ns;
		now_ns = duty.wake_ns;
		duty_step(&duty, now_ns, spent_ns, RATE);
	}
	return (struct outcome){spent_ns / (double)now_ns, seen_ns / (double)now_ns};
}

static void a_cheap_hook_stays_in(void **state)
{
	struct outcome outcome = simulate(0.9 * RATE);

	(void)state;
	assert_float_equal(outcome.cost, 0.9 * RATE, 1e-6);
	assert_float_equal(outcome.seen, 1, 1e-6);
}

static void an_expensive_hook_keeps_its_rate_and_weights_cover_the_off_periods(void **state)
{
	static const double COSTS[] = {0.015, 0.05, 0.3, 1};

	(void)state;
	for (size_t i = 0; i < sizeof(COSTS) / sizeof(*COSTS); i++) {
		struct outcome outcome = simulate(COSTS[i]);

		assert_float_equal(outcome.cost, RATE, 0.1 * RATE);
		assert_float_equal(outcome.seen, 1, 0.05);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cheap_hook_stays_in),
		cmocka_unit_test(
			an_expensive_hook_keeps_its_rate_and_weights_cover_the_off_periods),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

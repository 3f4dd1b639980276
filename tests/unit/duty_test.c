#include "budget/duty.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/param.h>

#include <cmocka.h>

static constexpr double RATE = 0.01;
static constexpr double HOUR_NS = 3600e9;
static constexpr uint64_t PERIOD_NS = 200000000;

struct outcome {
	double cost; /* for each ns */
	double seen; /* the weighted share of the time */
};

/* The part of the time until then that was in bursts, which take so much of each period. */
static double busy_ns(uint64_t now_ns, uint64_t burst_ns)
{
	uint64_t periods = now_ns / PERIOD_NS;

	return (double)(periods * burst_ns + MIN(now_ns % PERIOD_NS, burst_ns));
}

/* A hook that costs `cost` for each ns of a burst in which it is in. */
static struct outcome simulate(double cost, uint64_t burst_ns)
{
	double spent_ns = 0, seen_ns = 0;
	uint64_t now_ns = 0;
	struct duty duty;

	duty_start(&duty, now_ns, RATE, false);
	while ((double)now_ns < HOUR_NS) {
		double in_ns = duty.is_attached
				       ? busy_ns(duty.wake_ns, burst_ns) - busy_ns(now_ns, burst_ns)
				       : 0;

		spent_ns += cost * in_ns;
		seen_ns += (double)duty.weight * in_ns;
		now_ns = duty.wake_ns;
		duty_step(&duty, now_ns, spent_ns, RATE);
	}
	return (struct outcome){spent_ns / (double)now_ns, seen_ns / busy_ns(now_ns, burst_ns)};
}

static void a_cheap_hook_stays_in(void **state)
{
	struct outcome outcome = simulate(0.9 * RATE, PERIOD_NS);

	(void)state;
	assert_float_equal(outcome.cost, 0.9 * RATE, 1e-6);
	assert_float_equal(outcome.seen, 1, 1e-6);
}

static void an_expensive_hook_keeps_its_rate_and_weights_cover_the_off_periods(void **state)
{
	static const double COSTS[] = {0.015, 0.05, 0.3, 1};

	(void)state;
	for (size_t i = 0; i < sizeof(COSTS) / sizeof(*COSTS); i++) {
		struct outcome outcome = simulate(COSTS[i], PERIOD_NS);

		assert_float_equal(outcome.cost, RATE, 0.1 * RATE);
		assert_float_equal(outcome.seen, 1, 0.05);
	}
}

static void bursts_neither_pass_the_rate_nor_bias_the_weights(void **)
{
	struct outcome outcome = simulate(0.3, PERIOD_NS / 7);

	assert_float_equal(outcome.cost, RATE, 0.1 * RATE);
	assert_float_equal(outcome.seen, 1, 0.1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cheap_hook_stays_in),
		cmocka_unit_test(
			an_expensive_hook_keeps_its_rate_and_weights_cover_the_off_periods),
		cmocka_unit_test(bursts_neither_pass_the_rate_nor_bias_the_weights),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

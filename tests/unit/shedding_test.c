/* Which hooks go in a storm, and when they return. */
#include "budget/shedding.h"

#include "base/clock.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static constexpr double RATE = 0.02;
static constexpr double HIT_NS = 200;

struct host {
	struct shedding shedding;
	struct hook_usage usage[HOOK_GROUP_COUNT];
	uint64_t now_ns;
};

static void pass_second(struct host *host, enum hook_group group, double events)
{
	struct hook_usage *usage = &host->usage[group];

	host->now_ns += NS_PER_S;
	usage->events += events;
	if (host->shedding.dropped >> group & 1)
		return;
	usage->hits += events;
	usage->cost_ns += events * HIT_NS;
}

static enum hook_group restored_after(struct host *host, enum hook_group group, double events)
{
	pass_second(host, group, events);
	return shedding_restore(&host->shedding, host->now_ns, host->usage, RATE);
}

static void the_storm_decides_and_not_the_past(void **)
{
	struct host host = {};

	pass_second(&host, HOOKS_SWITCH, 1e9);
	shedding_mark_calm(&host.shedding, host.usage);
	pass_second(&host, HOOKS_FAULT, 1e6);
	assert_int_equal(shedding_drop(&host.shedding, host.usage), HOOKS_FAULT);
}

static void nothing_goes_for_what_must_stay(void **)
{
	struct host host = {};

	pass_second(&host, HOOKS_LIFETIME, 1e6);
	pass_second(&host, HOOKS_FAULT, 1e5);
	assert_int_equal(shedding_drop(&host.shedding, host.usage), HOOKS_NONE);
}

static void spare_counters_go_first_and_return_last(void **)
{
	struct host host = {.shedding = {.has_spare_counters = true, .restorable = ~0U}};

	pass_second(&host, HOOKS_SWITCH, 1e6);
	assert_int_equal(shedding_drop(&host.shedding, host.usage), HOOKS_COUNTERS);
	pass_second(&host, HOOKS_SWITCH, 1e6);
	assert_int_equal(shedding_drop(&host.shedding, host.usage), HOOKS_SWITCH);
	assert_int_equal(restored_after(&host, HOOKS_SWITCH, 10), HOOKS_NONE);
	assert_int_equal(restored_after(&host, HOOKS_SWITCH, 10), HOOKS_SWITCH);
	assert_int_equal(restored_after(&host, HOOKS_SWITCH, 10), HOOKS_NONE);
	assert_int_equal(restored_after(&host, HOOKS_SWITCH, 10), HOOKS_COUNTERS);
	assert_int_equal(host.shedding.dropped, 0);
}

static void a_hook_stays_out_while_it_would_cost_much(void **)
{
	struct host host = {.shedding.restorable = ~0U};
	double whole_budget = RATE * NS_PER_S / HIT_NS;

	pass_second(&host, HOOKS_FAULT, 5 * whole_budget);
	shedding_drop(&host.shedding, host.usage);
	for (int second = 0; second < 100; second++)
		assert_int_equal(restored_after(&host, HOOKS_FAULT, 0.5 * whole_budget),
				 HOOKS_NONE);
	assert_int_equal(restored_after(&host, HOOKS_FAULT, 0.3 * whole_budget), HOOKS_FAULT);
}

static void a_hook_that_is_not_restorable_stays_out(void **)
{
	struct host host = {.shedding.restorable = 1U << HOOKS_THREAD};

	pass_second(&host, HOOKS_FAULT, 1e6);
	shedding_drop(&host.shedding, host.usage);
	for (int second = 0; second < 5; second++)
		assert_int_equal(restored_after(&host, HOOKS_FAULT, 0), HOOKS_NONE);
}

static void a_spare_hook_has_a_quarter_of_the_budget(void **)
{
	struct host host = {.shedding = {.restorable = ~0U, .spare = HOOKS_FAULT}};
	double all = RATE * NS_PER_S / HIT_NS;

	for (int second = 0; second < 5; second++) {
		pass_second(&host, HOOKS_FAULT, all / 5);
		assert_false(shedding_drop_spare(&host.shedding, host.now_ns, host.usage, RATE));
	}
	pass_second(&host, HOOKS_FAULT, all * 0.6);
	assert_int_equal(shedding_drop_spare(&host.shedding, host.now_ns, host.usage, RATE),
			 HOOKS_FAULT);
	for (int second = 0; second < 5; second++)
		assert_int_equal(restored_after(&host, HOOKS_FAULT, all / 3), HOOKS_NONE);
	assert_int_equal(restored_after(&host, HOOKS_FAULT, all / 20), HOOKS_FAULT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_storm_decides_and_not_the_past),
		cmocka_unit_test(nothing_goes_for_what_must_stay),
		cmocka_unit_test(spare_counters_go_first_and_return_last),
		cmocka_unit_test(a_hook_stays_out_while_it_would_cost_much),
		cmocka_unit_test(a_hook_that_is_not_restorable_stays_out),
		cmocka_unit_test(a_spare_hook_has_a_quarter_of_the_budget),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

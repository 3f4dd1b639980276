#include "budget_world.h"

#include "base/clock.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define WORLD(...)                                                                                 \
	{.share = 0.02, .entry_ns = 600, .exit_ns = 2000, .seed = 1, .count = 1, __VA_ARGS__}
#define FREED __attribute__((cleanup(world_free)))

static constexpr uint64_t REACTION_NS = 3 * NS_PER_MS;

static double spent_share(const struct world *world)
{
	return (world->lost_ns + (double)(world->reading.tool_ns + world->reading.follow_ns +
					  world->reading.hooks_ns)) /
	       (double)world->reading.now_ns;
}

static void a_hot_region_keeps_to_the_budget_and_uses_most_of_it(void **state)
{
	(void)state;
	for (int every_ns = 10; every_ns <= 10000; every_ns *= 10) {
		FREED struct world world =
			WORLD(.hook_share = 0.005, .regions = {{.every_ns = every_ns}});

		world_run(&world, 4 * NS_PER_S);
		assert_true(spent_share(&world) <= 0.02);
		assert_true(spent_share(&world) >= 0.01);
	}
}

static void removal_starts_within_3_ms_of_a_region_turning_hot(void **state)
{
	(void)state;
	for (uint64_t from_ns = 0; from_ns < 2 * NS_PER_S; from_ns += 730 * NS_PER_MS) {
		FREED struct world world =
			WORLD(.regions = {{.every_ns = 2000, .from_ns = (double)from_ns}});

		world_run(&world, 2 * NS_PER_S);
		assert_in_range(world.regions[0].first_out_ns, from_ns + 1, from_ns + REACTION_NS);
	}
}

static void a_quiet_region_stays_exact_beside_hot_ones(void **state)
{
	FREED struct world world =
		WORLD(.regions = {{.every_ns = 1e7}, {.every_ns = 100}, {.every_ns = 10000}});

	(void)state;
	world.count = 3;
	world_run(&world, 5 * NS_PER_S);
	assert_true(world_estimate(&world, 0).calls == 1);
	assert_false(world.estimates.regions.items[0].report.was_hot);
	assert_true(world.regions[2].seen < world.regions[2].calls / 10);
}

static void a_short_burst_stays_exact_even_after_the_tool_was_busy(void **state)
{
	FREED struct world world =
		WORLD(.regions = {{.every_ns = 500, .from_ns = 1e8, .until_ns = 1.001e8}});

	(void)state;
	world_run(&world, 99 * NS_PER_MS);
	world.reading.tool_ns += 200 * NS_PER_MS;
	world_run(&world, 2 * NS_PER_S);
	assert_true(world.regions[0].calls > 190);
	assert_true(world_estimate(&world, 0).calls == 1);
}

static void a_region_that_cools_is_exact_again(void **state)
{
	FREED struct world world = WORLD(.regions = {{.every_ns = 1000, .until_ns = 1e9}});

	(void)state;
	world_run(&world, NS_PER_S);
	assert_int_not_equal(world.regions[0].probing, PROBING_EXACT);
	world_run(&world, 5 * NS_PER_S);
	assert_int_equal(world.regions[0].probing, PROBING_EXACT);
}

static void a_region_that_is_hot_again_at_once_waits_longer_to_return(void ** /* state */)
{
	FREED struct world world = WORLD(.regions = {{.every_ns = INFINITY}});
	unsigned returns = 0;

	/* It costs much whenever it is exact and nothing in windows, as a shared return site does.
	 */
	for (uint64_t until_ns = NS_PER_MS; until_ns < 30 * NS_PER_S; until_ns += NS_PER_MS) {
		bool was_exact = world.regions[0].probing == PROBING_EXACT;

		world.regions[0].every_ns = was_exact ? 1000 : INFINITY;
		world_run(&world, until_ns);
		returns += !was_exact && world.regions[0].probing == PROBING_EXACT;
	}
	assert_in_range(returns, 2, 3);
}

/* Runs it with 20 seeds, and with probes that cost up to 7% more or less than they are charged. */
static void check_estimates(const struct world *plan, double miss_most, double error_most)
{
	int near = 0, inside = 0;
	double errors = 0;

	for (int seed = 1; seed <= 20; seed++) {
		FREED struct world world = *plan;
		struct outcome_ratio ratio;

		world.seed = seed;
		world.excess = 0.02 * (seed % 8) - 0.07;
		world.hook_share = 0.009; /* stands for the stacks */
		world_run(&world, 10 * NS_PER_S);
		ratio = world_estimate(&world, 0);
		near += fabs(ratio.calls - 1) <= miss_most;
		inside += fabs(ratio.calls - 1) <= ratio.error;
		errors += ratio.error;
	}
	assert_in_range(near, 18, 20);
	assert_in_range(inside, 18, 20);
	assert_true(errors / 20 <= error_most);
}

static void steady_calls_are_estimated(void **state)
{
	(void)state;
	check_estimates(&(struct world)WORLD(.regions = {{.every_ns = 10000}}), 0.03, 0.1);
	check_estimates(&(struct world)WORLD(.regions = {{.every_ns = 1000}}), 0.15, 0.3);
	check_estimates(&(struct world)WORLD(.regions = {{.every_ns = 400}}), 0.4, 0.8);
}

static void phases_of_any_length_are_estimated(void **state)
{
	(void)state;
	for (int period_us = 100; period_us <= 10'000'000; period_us *= 10)
		check_estimates(&(struct world)WORLD(.regions = {{.every_ns = 1500,
								  .on_ns = period_us * 500.0,
								  .period_ns = period_us * 1e3}}),
				0.25, 0.5);
}

static void a_phase_that_ends_as_another_begins_keeps_its_last_gap(void ** /* state */)
{
	struct world world = WORLD(.regions = {{.every_ns = 5000, .until_ns = 5e8},
					       {.every_ns = 5000, .from_ns = 5e8}});

	world.count = 2;
	check_estimates(&world, 0.03, 0.5);
}

static void rare_stalls_are_estimated(void **state)
{
	(void)state;
	check_estimates(&(struct world)WORLD(.regions = {{.every_ns = 2000,
							  .on_ns = 4.9e8,
							  .period_ns = 5e8}}),
			0.1, 0.2);
}

static void paced_loads_and_bursts_are_estimated(void **state)
{
	(void)state;
	for (int every_us = 100; every_us <= 100'000; every_us *= 10)
		check_estimates(&(struct world)WORLD(.arrival_ns = every_us * 150.0,
						     .arrive_every_ns = every_us * 1e3,
						     .regions = {{.every_ns = 1000}}),
				0.2, 0.6);
}

static void a_phase_is_timed_in_proportion_to_its_calls(void **state)
{
	FREED struct world world = WORLD(.regions = {{.every_ns = 1000,
						      .else_every_ns = 9000,
						      .on_ns = 1e8,
						      .period_ns = 2e8}});
	const struct world_region *region = world.regions;

	(void)state;
	world_run(&world, 200 * NS_PER_S);
	assert_float_equal(region->timed_early / (region->seen - region->seen_exactly), 0.9, 0.07);
}

static void windows_are_many_and_take_under_a_hundredth_of_the_work(void **state)
{
	FREED struct world world = WORLD(.hook_share = 0.009, .regions = {{.every_ns = 1000}});
	const struct world_region *region = world.regions;

	(void)state;
	world_run(&world, 10 * NS_PER_S);
	assert_in_range(world.windows, 60, 200);
	assert_true(region->seen + region->counted < region->calls / 100);
}

static void a_call_in_flight_keeps_its_exits_while_that_is_cheap(void **state)
{
	FREED struct world cheap =
		WORLD(.regions = {{.every_ns = 1000, .busy_until_ns = NS_PER_S}});
	FREED struct world expensive = cheap;

	(void)state;
	while (cheap.regions[0].probing != PROBING_OUT)
		world_run(&cheap, cheap.reading.now_ns + 1);
	cheap.regions[0].until_ns = cheap.work_ns;
	world_run(&cheap, REACTION_NS);
	world_run(&expensive, REACTION_NS);
	assert_int_equal(cheap.regions[0].sites, SITES_ALL);
	assert_int_equal(expensive.regions[0].sites, SITES_NONE);
}

static void hooks_are_charged_first_and_reported_if_they_alone_are_too_expensive(void **state)
{
	FREED struct world light = WORLD(.hook_share = 0.015, .regions = {{.every_ns = 1000}});
	FREED struct world heavy = light;

	(void)state;
	heavy.hook_share = 0.05;
	world_run(&light, 10 * NS_PER_S);
	world_run(&heavy, 3 * NS_PER_S);
	assert_false(light.hooks_were_too_expensive);
	assert_true(spent_share(&light) <= 0.02);
	assert_true(heavy.hooks_were_too_expensive);
}

static void no_window_opens_while_removal_is_backed_up(void **state)
{
	FREED struct world world = WORLD(.regions = {{.every_ns = 10000}});
	double seen;

	(void)state;
	world_run(&world, 2 * NS_PER_S);
	world.reading.is_backed_up = true;
	world_run(&world, 3 * NS_PER_S);
	seen = world.regions[0].seen;
	world_run(&world, 10 * NS_PER_S);
	assert_true(world.regions[0].seen == seen);
}

static void slow_removal_lets_regions_in_a_few_at_a_time(void **state)
{
	FREED struct world world = WORLD(.slow_removal = true);

	(void)state;
	world.count = WORLD_REGIONS;
	for (size_t i = 0; i < world.count; i++)
		world.regions[i].every_ns = 1e8;
	world_run(&world, NS_PER_MS);
	assert_int_equal(world.regions[3].probing, PROBING_EXACT);
	assert_int_equal(world.regions[4].probing, PROBING_WAITING);
	world_run(&world, NS_PER_S);
	assert_int_equal(world.regions[WORLD_REGIONS - 1].probing, PROBING_EXACT);
}

static void suspending_takes_every_region_out(void **state)
{
	FREED struct world world = WORLD(.regions = {{.every_ns = 1e7}, {.every_ns = 1000}});

	(void)state;
	world.count = 2;
	world_run(&world, NS_PER_S);
	budget_suspend(&world.budget);
	ARRAY_EACH(region, &world.budget.regions)
		assert_false(budget_sites_of(region));
	world_run(&world, 3 * NS_PER_S);
	assert_int_equal(world.regions[0].probing, PROBING_EXACT);
}

/* Each 1 ms child calls the first region once, and pays `each_ns` for every region that is in. */
static struct world spawner(double each_ns)
{
	struct world world = WORLD(.hook_share = 0.005, .exec_every_ns = 1e6,
				   .prices = {each_ns / 4, each_ns * 3 / 4}, .follow_ns = 1.5e5);

	world.count = WORLD_REGIONS;
	for (size_t i = 0; i < world.count; i++)
		world.regions[i].every_ns = i ? INFINITY : 1e6;
	return world;
}

static void a_parent_of_short_children_keeps_to_the_budget(void **state)
{
	(void)state;
	for (int each_ns = 100; each_ns <= 100000; each_ns *= 10) {
		FREED struct world world = spawner(each_ns);

		world_run(&world, 10 * NS_PER_S);
		assert_true(spent_share(&world) <= 0.02);
		assert_true(world.regions[0].seen + world.regions[0].counted > 0);
	}
}

static void breakpoints_that_cost_little_stay_in(void **state)
{
	FREED struct world world = spawner(100);

	(void)state;
	world_run(&world, 5 * NS_PER_S);
	assert_true(world_estimate(&world, 0).calls == 1);
}

static void
breakpoints_that_nothing_hits_go_within_20_ms_and_return_after_the_last_exec(void **state)
{
	FREED struct world world = spawner(150000);

	(void)state;
	world.exec_until_ns = 6e9;
	world_run(&world, 6 * NS_PER_S);
	assert_in_range(world.regions[1].first_out_ns, 1, 20 * NS_PER_MS);
	assert_int_not_equal(world.regions[1].probing, PROBING_EXACT);
	world_run(&world, 15 * NS_PER_S);
	assert_int_equal(world.regions[1].probing, PROBING_EXACT);
}

static void a_window_between_two_execs_does_not_make_regions_exact(void **state)
{
	FREED struct world world = spawner(4e6);

	(void)state;
	world.exec_every_ns = 1e8;
	world_run(&world, 3 * NS_PER_S);
	while (world.reading.now_ns < 30 * NS_PER_S) {
		world_run(&world, world.reading.now_ns + NS_PER_MS);
		assert_int_not_equal(world.regions[1].probing, PROBING_EXACT);
	}
}

static void the_error_holds_where_breakpoints_hold_up_the_windows(void **state)
{
	(void)state;
	for (int each_ns = 1000; each_ns <= 256000; each_ns *= 2) {
		FREED struct world world = spawner(each_ns);
		struct outcome_ratio ratio;

		world_run(&world, 10 * NS_PER_S);
		ratio = world_estimate(&world, 0);
		assert_false(fabs(ratio.calls - 1) > ratio.error);
	}
}

static void processes_are_followed_in_batches_only_while_they_come_too_fast(void **state)
{
	FREED struct world fast = spawner(0), slow = fast, burst = fast;

	(void)state;
	slow.exec_every_ns = 1e8;
	burst.exec_until_ns = 5e7;
	fast.exec_until_ns = 3e9;
	world_run(&slow, 10 * NS_PER_S);
	world_run(&burst, NS_PER_S);
	world_run(&fast, 3 * NS_PER_S);
	assert_int_equal(slow.batched_execs + burst.batched_execs, 0);
	assert_true(fast.execs - fast.batched_execs < 100);
	world_run(&fast, 5 * NS_PER_S);
	assert_false(fast.batching.is_on);
}

static void a_page_is_paid_for_once_by_all_of_its_breakpoints(void **state)
{
	struct breakpoint_prices prices = {.write_ns = 1000, .page_ns = 4000};
	struct breakpoints dense = {.count = 32, .pages = 2};

	(void)state;
	assert_true(breakpoint_share_ns(prices, dense, (struct code_changes){.mappings = 2}) ==
		    2500);
	assert_true(breakpoint_share_ns(prices, dense, (struct code_changes){.forks = 8}) == 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_hot_region_keeps_to_the_budget_and_uses_most_of_it),
		cmocka_unit_test(removal_starts_within_3_ms_of_a_region_turning_hot),
		cmocka_unit_test(a_quiet_region_stays_exact_beside_hot_ones),
		cmocka_unit_test(a_short_burst_stays_exact_even_after_the_tool_was_busy),
		cmocka_unit_test(a_region_that_cools_is_exact_again),
		cmocka_unit_test(steady_calls_are_estimated),
		cmocka_unit_test(phases_of_any_length_are_estimated),
		cmocka_unit_test(a_phase_that_ends_as_another_begins_keeps_its_last_gap),
		cmocka_unit_test(a_region_that_is_hot_again_at_once_waits_longer_to_return),
		cmocka_unit_test(rare_stalls_are_estimated),
		cmocka_unit_test(paced_loads_and_bursts_are_estimated),
		cmocka_unit_test(a_phase_is_timed_in_proportion_to_its_calls),
		cmocka_unit_test(windows_are_many_and_take_under_a_hundredth_of_the_work),
		cmocka_unit_test(a_call_in_flight_keeps_its_exits_while_that_is_cheap),
		cmocka_unit_test(
			hooks_are_charged_first_and_reported_if_they_alone_are_too_expensive),
		cmocka_unit_test(no_window_opens_while_removal_is_backed_up),
		cmocka_unit_test(slow_removal_lets_regions_in_a_few_at_a_time),
		cmocka_unit_test(suspending_takes_every_region_out),
		cmocka_unit_test(a_parent_of_short_children_keeps_to_the_budget),
		cmocka_unit_test(breakpoints_that_cost_little_stay_in),
		cmocka_unit_test(
			breakpoints_that_nothing_hits_go_within_20_ms_and_return_after_the_last_exec),
		cmocka_unit_test(a_window_between_two_execs_does_not_make_regions_exact),
		cmocka_unit_test(the_error_holds_where_breakpoints_hold_up_the_windows),
		cmocka_unit_test(processes_are_followed_in_batches_only_while_they_come_too_fast),
		cmocka_unit_test(a_page_is_paid_for_once_by_all_of_its_breakpoints),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

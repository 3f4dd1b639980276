#include "budget_world.h"

#include "base/clock.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define WORLD(...) {.share = 0.02, .probe_ns = 1100, .seed = 1, .count = 1, __VA_ARGS__}
#define FREED __attribute__((cleanup(free_world)))

static constexpr uint64_t REACTION_NS = 20 * NS_PER_MS;

static void free_world(struct world *world)
{
	budget_free(&world->budget);
}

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

static void removal_starts_within_20_ms_of_a_region_turning_hot(void **state)
{
	(void)state;
	for (uint64_t from_ns = 0; from_ns < 2 * NS_PER_S; from_ns += 730 * NS_PER_MS) {
		FREED struct world world =
			WORLD(.regions = {{.every_ns = 5000, .from_ns = (double)from_ns}});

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
	assert_true(world_estimate(&world, 0) == 1);
	assert_false(world.regions[0].sampling.was_hot);
	assert_true(world.regions[2].seen < world.regions[2].calls / 10);
}

static void a_short_burst_stays_exact_even_after_the_tool_was_busy(void **state)
{
	FREED struct world world =
		WORLD(.regions = {{.every_ns = 500, .from_ns = 1e8, .until_ns = 1.01e8}});

	(void)state;
	world_run(&world, 99 * NS_PER_MS);
	world.reading.tool_ns += 200 * NS_PER_MS;
	world_run(&world, 2 * NS_PER_S);
	assert_true(world.regions[0].calls > 1900);
	assert_true(world_estimate(&world, 0) == 1);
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

static void calls_of_a_10_us_function_are_estimated_within_5_percent(void **state)
{
	(void)state;
	for (int excess = 0; excess <= 6; excess += 3) {
		FREED struct world world =
			WORLD(.excess = excess / 10.0, .regions = {{.every_ns = 10000}});

		world_run(&world, 3 * NS_PER_S);
		assert_true(fabs(world_estimate(&world, 0) - 1) <= 0.05);
	}
}

static void periodic_work_is_estimated_within_15_percent_or_not_at_all(void **state)
{
	int given = 0;

	(void)state;
	for (uint64_t seed = 1; seed <= 27; seed++) {
		double period_ns = 1e5 * pow(1.5, (double)seed), estimate;
		FREED struct world world =
			WORLD(.instructions_by_work = 2, .regions = {{.every_ns = 1000,
								      .on_ns = period_ns / 2,
								      .period_ns = period_ns}});

		world.seed = seed;
		world_run(&world, 20 * NS_PER_S);
		estimate = world_estimate(&world, 0);
		given += !isnan(estimate);
		assert_false(fabs(estimate - 1) > 0.15);
	}
	assert_true(given >= 10);
}

static void work_that_drowns_in_its_probes_needs_another_proxy(void **state)
{
	FREED struct world bare = WORLD(.excess = 0.6, .regions = {{.every_ns = 600}});
	FREED struct world counted = bare, paced = bare, clocked = bare;

	(void)state;
	counted.instructions_by_work = paced.input_by_work = clocked.input_by_clock = 0.5;
	world_run(&bare, 3 * NS_PER_S);
	world_run(&counted, 3 * NS_PER_S);
	world_run(&paced, 3 * NS_PER_S);
	world_run(&clocked, 3 * NS_PER_S);
	assert_true(isnan(world_estimate(&bare, 0)));
	assert_true(fabs(world_estimate(&counted, 0) - 1) <= 0.02);
	assert_true(fabs(world_estimate(&paced, 0) - 1) <= 0.02);
	assert_true(isnan(world_estimate(&clocked, 0)));
}

/* Two threads have 1 ms of CPU time in each window. The probes take half a ms from them in all. */
static bool is_known_with_probes_in(int threads)
{
	double probes_ns = 5e5 / threads;
	struct stretch gap = {.work.amounts = {1e8, 1e8}};
	struct stretch window = {
		.work = {.amounts = {1.5e6, 1.5e6},
			 .probes_ns = 5e5,
			 .skew_ns = threads * probes_ns * probes_ns / (1e6 - probes_ns)},
		.calls = 500,
	};
	struct sampling sampling = {};

	for (int i = 0; i < 20; i++) {
		sampling_add(&sampling, PROBING_OUT, &gap);
		sampling_add(&sampling, PROBING_WINDOW, &window);
	}
	return sampling_coverage(&sampling).is_known;
}

static void threads_that_are_slowed_unevenly_give_no_estimate(void **state)
{
	(void)state;
	assert_true(is_known_with_probes_in(2));
	assert_false(is_known_with_probes_in(1));
}

static void a_mostly_idle_target_is_estimated_by_the_clock(void **state)
{
	struct stretch gap = {.work.amounts = {[PROXY_CPU_TIME] = 1e6, [PROXY_CLOCK] = 1e8}};
	struct stretch window = {
		.work = {.amounts = {[PROXY_CPU_TIME] = 5e5, [PROXY_CLOCK] = 5e7},
			 .probes_ns = 1e6,
			 .emulated_ns = 1e6},
		.calls = 900,
	};
	struct sampling sampling = {};

	(void)state;
	for (int i = 0; i < 10; i++) {
		sampling_add(&sampling, PROBING_OUT, &gap);
		sampling_add(&sampling, PROBING_WINDOW, &window);
	}
	assert_true(sampling_coverage(&sampling).is_known);
	assert_true(fabs(sampling_coverage(&sampling).share * 3 - 1) < 0.02);
}

static bool has_bursty_faults(int one_window_in)
{
	struct stretch gap = {.work.amounts = {1e8}},
		       window = {.work.amounts = {1e6}, .calls = 500};
	struct sampling sampling = {};

	for (int i = 0; i < 20; i++) {
		window.faults = i % one_window_in ? 0 : 100 * one_window_in;
		sampling_add(&sampling, PROBING_OUT, &gap);
		sampling_add(&sampling, PROBING_WINDOW, &window);
	}
	assert_true(sampling_coverage(&sampling).is_known);
	return sampling_coverage(&sampling).has_bursty_faults;
}

static void faults_in_bursts_are_not_scaled(void **state)
{
	(void)state;
	assert_false(has_bursty_faults(1));
	assert_true(has_bursty_faults(5));
}

static void a_call_in_flight_keeps_its_exits_while_that_is_cheap(void **state)
{
	FREED struct world cheap =
		WORLD(.regions = {{.every_ns = 1000, .busy_until_ns = NS_PER_S}});
	FREED struct world expensive = cheap;

	(void)state;
	while (cheap.regions[0].probing != PROBING_DRAIN)
		world_run(&cheap, cheap.reading.now_ns + 1);
	cheap.regions[0].until_ns = cheap.work_ns;
	world_run(&cheap, REACTION_NS);
	world_run(&expensive, REACTION_NS);
	assert_int_equal(cheap.regions[0].probing, PROBING_DRAIN);
	assert_int_equal(expensive.regions[0].probing, PROBING_OUT);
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
	assert_true(isnan(world_estimate(&world, 0)));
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
		assert_false(probing_is_attached(region->probing));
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
		assert_true(world.regions[0].seen > 0);
	}
}

static void breakpoints_that_cost_little_stay_in(void **state)
{
	FREED struct world world = spawner(100);

	(void)state;
	world_run(&world, 5 * NS_PER_S);
	assert_true(world_estimate(&world, 0) == 1);
}

static void
breakpoints_that_nothing_hits_go_within_20_ms_and_return_after_the_last_exec(void **state)
{
	FREED struct world world = spawner(150000);

	(void)state;
	world.exec_until_ns = 6e9;
	world_run(&world, 6 * NS_PER_S);
	assert_in_range(world.regions[1].first_out_ns, 1, REACTION_NS);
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

static void windows_that_breakpoints_hold_up_give_no_wrong_estimate(void **state)
{
	int given = 0;

	(void)state;
	for (int each_ns = 1000; each_ns <= 256000; each_ns *= 2) {
		FREED struct world world = spawner(each_ns);
		double estimate;

		world_run(&world, 10 * NS_PER_S);
		estimate = world_estimate(&world, 0);
		given += !isnan(estimate);
		assert_false(fabs(estimate - 1) > 0.15);
		assert_true(each_ns < 16000 || isnan(estimate));
	}
	assert_true(given > 0);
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
		cmocka_unit_test(removal_starts_within_20_ms_of_a_region_turning_hot),
		cmocka_unit_test(a_quiet_region_stays_exact_beside_hot_ones),
		cmocka_unit_test(a_short_burst_stays_exact_even_after_the_tool_was_busy),
		cmocka_unit_test(a_region_that_cools_is_exact_again),
		cmocka_unit_test(calls_of_a_10_us_function_are_estimated_within_5_percent),
		cmocka_unit_test(periodic_work_is_estimated_within_15_percent_or_not_at_all),
		cmocka_unit_test(work_that_drowns_in_its_probes_needs_another_proxy),
		cmocka_unit_test(threads_that_are_slowed_unevenly_give_no_estimate),
		cmocka_unit_test(a_mostly_idle_target_is_estimated_by_the_clock),
		cmocka_unit_test(faults_in_bursts_are_not_scaled),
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
		cmocka_unit_test(windows_that_breakpoints_hold_up_give_no_wrong_estimate),
		cmocka_unit_test(processes_are_followed_in_batches_only_while_they_come_too_fast),
		cmocka_unit_test(a_page_is_paid_for_once_by_all_of_its_breakpoints),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

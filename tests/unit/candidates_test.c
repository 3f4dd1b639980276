/* The figures of a region that tail jumps have taken off the stack. */
#include "results_world.h"

#include <math.h>

enum {
	REGION,
	RIVAL,
	SAMPLES = 2000,
	PERIOD_NS = 1'000'000,
	ALL_NS = SAMPLES * PERIOD_NS,
	ALL_FAULTS = 50'000,
	CALL_NS = 1000,
};

/* All of the process's time and faults are on one stack. */
static void add_stack(struct world *world, const struct path_step *steps, size_t count)
{
	struct stack_path *path =
		stack_sums_find(&world->stacks, AGGREGATE, (struct stack_hiding){}, steps, count);

	assert_non_null(path);
	world->stacks.slots = 1U << SLOT_WALL | 1U << OFF_CPU_SLOT | 1U << FAULTS_SLOT;
	world->stacks.wait_slots = 1U << OFF_CPU_SLOT;
	path->cpu_samples = SAMPLES;
	path->sums.of[SLOT_WALL] =
		(struct slot_sum){ALL_NS, .variance = (double)ALL_NS * PERIOD_NS};
	path->sums.of[FAULTS_SLOT].value = ALL_FAULTS;
	world->process.total[SLOT_WALL] = world->process.with_stacks[SLOT_WALL] = ALL_NS;
	world->process.total[FAULTS_SLOT] = world->process.with_stacks[FAULTS_SLOT] = ALL_FAULTS;
}

/* Each takes CALL_NS, and has no faults. */
static void add_sampled_calls(struct world *world, uint32_t region, double unseen, uint64_t timed)
{
	struct entry *window = add_entry(world, region, NO_CALLER);

	window->key.is_sampled = true;
	add_calls(world, window, timed, 0, 0);
	assert_int_equal(
		ARRAY_ADD(&world->budget.regions, {.was_hot = true, .has_rate = true})
			?: ARRAY_ADD(&world->budget.calls, {AGGREGATE, region, .calls = unseen}),
		0);
}

static const struct count *take_totals(struct world *world)
{
	const struct snapshot *snapshot = take_snapshot(world);

	assert_int_equal(snapshot->regions.count, 1);
	return snapshot->regions.items[0].estimated.total;
}

static void assert_holds(struct count count, double truth, double error_most)
{
	double error = hypotf(count.noise, count.bias);

	assert_false(count.at_least);
	assert_true(fabs((double)count.value - truth) <= error);
	assert_true(error <= error_most);
}

static void a_hidden_region_has_no_row(void **state)
{
	struct world *world = *state;

	add_sampled_calls(world, REGION, 1e6, 0);
	add_sampled_calls(world, RIVAL, 1e6, 0);
	world->regions[RIVAL].is_hidden = true;
	add_stack(world, &(struct path_step){REGION, 1, true, .needs_probes = true}, 1);
	assert_holds(take_totals(world)[CPU], ALL_NS, 0.05 * ALL_NS);
}

static void a_share_by_calls_may_be_all_or_nothing(void **state)
{
	struct world *world = *state;

	add_sampled_calls(world, REGION, 1e5, 0);
	add_stack(world, &(struct path_step){REGION, .share = 0.9F}, 1);
	assert_holds(take_totals(world)[CPU], 0, ALL_NS);
}

static void timed_calls_correct_a_share(struct world *world, float share)
{
	const struct count *totals;

	add_sampled_calls(world, REGION, 990'000, 10'000);
	add_stack(world, &(struct path_step){REGION, .share = share}, 1);
	totals = take_totals(world);
	assert_holds(totals[CPU], 1e6 * CALL_NS, 0.1 * 1e6 * CALL_NS);
	assert_holds(totals[FAULTS], 0, 0.01 * ALL_FAULTS);
}

static void timed_calls_lower_a_share(void **state)
{
	timed_calls_correct_a_share(*state, 0.95F);
}

static void timed_calls_raise_a_share(void **state)
{
	timed_calls_correct_a_share(*state, 0.05F);
}

static void timed_calls_find_what_a_pointer_jump_hides(void **state)
{
	struct world *world = *state;

	world->regions[REGION].has_pointer_jump = true;
	add_sampled_calls(world, REGION, 990'000, 10'000);
	add_stack(world, &(struct path_step){}, 0);
	assert_holds(take_totals(world)[CPU], 1e6 * CALL_NS, 0.1 * 1e6 * CALL_NS);
}

static void without_them_it_leaves_a_lower_bound(void **state)
{
	struct world *world = *state;

	world->regions[REGION].has_pointer_jump = true;
	add_sampled_calls(world, REGION, 1e6, 0);
	add_stack(world, &(struct path_step){}, 0);
	assert_true(take_totals(world)[CPU].at_least);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_hidden_region_has_no_row),
		WORLD_TEST(a_share_by_calls_may_be_all_or_nothing),
		WORLD_TEST(timed_calls_lower_a_share),
		WORLD_TEST(timed_calls_raise_a_share),
		WORLD_TEST(timed_calls_find_what_a_pointer_jump_hides),
		WORLD_TEST(without_them_it_leaves_a_lower_bound),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Sampled stacks -> the totals of regions that are not exact. */
#include "model/figures.h"
#include "model/merger.h"
#include "results/hidden_calls.h"
#include "results_world.h"

#include <math.h>

enum {
	OUTER,
	INNER,
	RUNS = 300,
	SAMPLES = 2000,
	PERIOD_NS = 2'000'000,
};

/* Where a thread can be. */
enum place {
	OUTSIDE,
	IN_OUTER,
	IN_BOTH,
	PLACE_COUNT
};

static void sample(struct world *world, bool is_outer_exact)
{
	world->stacks.slots = 1U << SLOT_WALL | 1U << OFF_CPU_SLOT | 1U << FAULTS_SLOT;
	world->stacks.wait_slots = 1U << OFF_CPU_SLOT;
	world->budget.regions.count = 0;
	for (int region = OUTER; region <= INNER; region++)
		assert_int_equal(ARRAY_ADD(&world->budget.regions,
					   (struct region_report){.was_hot = region == INNER ||
									     !is_outer_exact,
								  .has_rate = true}),
				 0);
}

static struct stack_path *path_to(struct world *world, enum place place, bool is_truncated)
{
	const struct path_step steps[] = {
		{INNER, 1, .is_certain = true},
		{OUTER, 1, true,
		 .probed =
			 world->budget.regions.items[OUTER].was_hot ? PROBED_NOT : PROBED_EXACTLY},
	};
	struct stack_path *path = stack_sums_find(
		&world->stacks, AGGREGATE, (struct stack_hiding){.is_truncated = is_truncated},
		steps + IN_BOTH - place, place);

	assert_non_null(path);
	return path;
}

static void add_sample(struct stack_path *path, int slot, double value, double chance)
{
	path->sums.of[slot].value += value / chance;
	path->sums.of[slot].variance += (1 - chance) * pow(value / chance, 2);
}

static void add_ticks(struct stack_path *path, uint64_t count)
{
	path->cpu_samples += count;
	path->sums.of[SLOT_WALL].value += (double)count * PERIOD_NS;
	path->sums.of[SLOT_WALL].variance += (double)count * PERIOD_NS * PERIOD_NS;
}

static void set_totals(__u64 *slots, uint64_t cpu_ns, uint64_t off_ns, uint64_t faults)
{
	slots[SLOT_WALL] = cpu_ns + off_ns;
	slots[OFF_CPU_SLOT] = off_ns;
	slots[FAULTS_SLOT] = faults;
}

static void set_process(struct world *world, uint64_t cpu_ns, uint64_t off_ns, uint64_t faults)
{
	map_memory_free(&world->memory);
	world->memory = (struct map_memory){};
	set_totals(world->process.total, cpu_ns, off_ns, faults);
	set_totals(world->process.with_stacks, cpu_ns, off_ns, faults);
}

static const struct region_row *row_of(const struct world *world, int region)
{
	ARRAY_EACH(row, &world->snapshot.regions)
		if (!strcmp(row->name, world->regions[region].name))
			return row;
	fail_msg("no row for %s", world->regions[region].name);
	return nullptr;
}

static const struct count *total_of(const struct region_row *row)
{
	return row->estimated.total ?: row->total;
}

static const struct count *self_of(const struct region_row *row)
{
	return row->estimated.self ?: row->self;
}

struct truth {
	uint64_t ticks[PLACE_COUNT], waits[PLACE_COUNT], faults[PLACE_COUNT];
};

static uint64_t sum_from(const uint64_t amounts[PLACE_COUNT], enum place first)
{
	return first < PLACE_COUNT ? amounts[first] + sum_from(amounts, first + 1) : 0;
}

/* Each wait takes 1 ms. A quarter of them get a stack, and an eighth of the faults. */
static struct truth simulate(struct world *world, bool is_outer_exact, unsigned short seed[3])
{
	struct truth truth = {};

	stack_sums_free(&world->stacks);
	world->stacks = (struct stack_sums){};
	sample(world, is_outer_exact);
	for (enum place place = 0; place < PLACE_COUNT; place++) {
		/* Outer's own work is at times too little for samples to tell from 0. */
		double size = place == IN_OUTER && erand48(seed) < 0.5 ? 0.01 : 1;
		struct stack_path *path = path_to(world, place, false);

		truth.ticks[place] = (uint64_t)(size * SAMPLES * (0.1 + erand48(seed)));
		truth.waits[place] = (uint64_t)(size * 1000 * (0.1 + erand48(seed)));
		truth.faults[place] = (uint64_t)(size * 10000 * (0.1 + erand48(seed)));
		for (uint64_t i = 0; i < 20 * truth.ticks[place]; i++)
			add_ticks(path, erand48(seed) < 1.0 / 20);
		for (uint64_t i = 0; i < truth.waits[place]; i++)
			add_sample(path, OFF_CPU_SLOT, erand48(seed) < 0.25 ? 1e6 : 0, 0.25);
		for (uint64_t i = 0; i < truth.faults[place]; i++)
			add_sample(path, FAULTS_SLOT, erand48(seed) < 0.125, 0.125);
	}
	set_process(world, PERIOD_NS * sum_from(truth.ticks, OUTSIDE),
		    1'000'000 * sum_from(truth.waits, OUTSIDE), sum_from(truth.faults, OUTSIDE));
	world->row_count = 0;
	if (is_outer_exact) {
		struct row *row = &add_entry(world, OUTER, NO_CALLER)->row;

		*row = (struct row){.buckets[100] = 1};
		row->slots[OFF_CPU_SLOT].self = 1'000'000 * sum_from(truth.waits, IN_OUTER);
		row->slots[SLOT_WALL].self =
			PERIOD_NS * sum_from(truth.ticks, IN_OUTER) + row->slots[OFF_CPU_SLOT].self;
		row->slots[FAULTS_SLOT].self = sum_from(truth.faults, IN_OUTER);
	}
	return truth;
}

static void assert_consistent(const struct world *world)
{
	const struct region_row *outer = row_of(world, OUTER), *inner = row_of(world, INNER);
	const struct process_row *process = world->snapshot.processes.items;
	const struct count *figures[] = {total_of(outer), self_of(outer), total_of(inner),
					 self_of(inner), process->outside};

	for (size_t i = 0; i < LENGTH(figures); i++)
		assert_int_equal(figures[i][CPU].value + figures[i][OFF_CPU].value,
				 figures[i][WALL].value);
	for (size_t event = 0; event < world->snapshot.events.count; event++) {
		uint64_t parts = self_of(outer)[event].value + self_of(inner)[event].value +
				 process->outside[event].value;

		assert_true(self_of(outer)[event].value <= total_of(outer)[event].value);
		assert_true(self_of(inner)[event].value <= total_of(inner)[event].value);
		assert_true(total_of(inner)[event].value <= total_of(outer)[event].value);
		assert_true(total_of(outer)[event].value <= process->total[event].value);
		assert_int_equal(parts, process->total[event].value);
	}
	assert_string_equal(inner->callers.items[0].name, "outer");
}

static bool holds(struct count count, uint64_t truth)
{
	return fabs((double)count.value - (double)truth) <= hypotf(count.noise, count.bias);
}

static void parts_add_up_and_errors_hold(void **state)
{
	struct world *world = *state;
	unsigned short seed[3] = {1, 2, 3};
	unsigned held[3] = {};
	double cpu_error = 0;

	for (int run = 0; run < RUNS; run++) {
		struct truth truth = simulate(world, run % 2, seed);
		const struct count *inner;

		take_snapshot(world);
		assert_consistent(world);
		inner = total_of(row_of(world, INNER));
		held[0] += holds(inner[CPU], PERIOD_NS * truth.ticks[IN_BOTH]);
		held[1] += holds(inner[OFF_CPU], 1'000'000 * truth.waits[IN_BOTH]);
		held[2] += holds(inner[FAULTS], truth.faults[IN_BOTH]);
		cpu_error += inner[CPU].noise / (double)inner[CPU].value / RUNS;
	}
	for (size_t i = 0; i < LENGTH(held); i++)
		assert_in_range(held[i], RUNS * 92 / 100, RUNS);
	assert_true(cpu_error < 0.08);
}

static void what_was_all_walked_is_exact_and_the_rest_is_error(void **state)
{
	struct world *world = *state;

	sample(world, false);
	add_sample(path_to(world, IN_BOTH, false), FAULTS_SLOT, 400, 1);
	add_sample(path_to(world, OUTSIDE, false), FAULTS_SLOT, 100, 1);
	set_process(world, 1, 0, 500);
	take_snapshot(world);
	assert_int_equal(total_of(row_of(world, INNER))[FAULTS].value, 400);
	assert_true(total_of(row_of(world, INNER))[FAULTS].noise == 0 &&
		    total_of(row_of(world, INNER))[FAULTS].bias == 0);

	/* 30 have no trap, and 7 have a stack that is cut short. */
	add_sample(path_to(world, OUTSIDE, true), FAULTS_SLOT, 7, 1);
	set_process(world, 1, 0, 537);
	take_snapshot(world);
	assert_int_equal(total_of(row_of(world, INNER))[FAULTS].value, 400);
	assert_true(total_of(row_of(world, INNER))[FAULTS].bias == 37);
}

static void a_long_wait_counts_once_and_no_window_multiplies_it(void **state)
{
	constexpr uint64_t STALL_NS = 500'000'000;
	struct world *world = *state;
	struct entry *window = add_entry(world, INNER, NO_CALLER);
	const struct histogram *latency;
	struct stack_path *path;

	sample(world, false);
	window->key.is_sampled = true;
	add_calls(world, window, 99, 0, 0);
	window->row.buckets[bucket_of(STALL_NS)]++;
	window->row.slots[SLOT_WALL].self += STALL_NS;
	window->row.slots[OFF_CPU_SLOT].self += STALL_NS;
	assert_int_equal(ARRAY_ADD(&world->budget.calls,
				   (struct unseen_calls){AGGREGATE, INNER, .calls = 99'900}),
			 0);
	path = path_to(world, IN_BOTH, false);
	add_ticks(path, 50);
	add_sample(path, OFF_CPU_SLOT, STALL_NS, 1);
	path->long_waits = 1;
	path->longest_wait_ns = path->ended_waits.max_ns = path->ended_waits.min_ns = STALL_NS;
	assert_int_equal(histogram_add(&path->ended_waits, bucket_of(STALL_NS), 1), 0);
	set_process(world, 50ULL * PERIOD_NS, STALL_NS, 0);
	take_snapshot(world);
	latency = &row_of(world, INNER)->estimated.latency;
	assert_int_equal(total_of(row_of(world, INNER))[OFF_CPU].value, STALL_NS);
	assert_int_equal(histogram_calls(latency), 100'000);
	assert_int_equal(latency->buckets.items[latency->buckets.count - 1].count, 1);
	assert_int_equal(row_of(world, OUTER)->longest_wait_ns, STALL_NS);
}

static void a_wait_of_no_known_key_is_in_the_error_of_each_and_not_of_their_sum(void **state)
{
	constexpr uint64_t STALL_NS = 500'000'000;
	CLEANUP(merger_free) struct merger merger = {.by = BY_REGION, .without_keys = true};
	struct world *world = *state;
	struct stack_path *path;
	unsigned keys = 0;

	world->request.split_argument = 0;
	sample(world, false);
	for (uint32_t id = KEY_ID_FIRST; id < KEY_ID_FIRST + 2; id++) {
		struct entry *window = add_entry(world, INNER, NO_CALLER);

		split_keys_learn(&world->keys, &(struct key_value){KEY_UNSIGNED, .number = id},
				 &id);
		window->key.key = id;
		window->key.is_sampled = true;
		add_calls(world, window, 100, 0, 0);
		window->row.slots[OFF_CPU_SLOT].self = 1000;
	}
	assert_int_equal(ARRAY_ADD(&world->budget.calls,
				   (struct unseen_calls){AGGREGATE, INNER, .calls = 99'800}),
			 0);
	path = path_to(world, IN_BOTH, false);
	add_ticks(path, 50);
	add_sample(path, OFF_CPU_SLOT, STALL_NS, 1);
	path->long_waits = 1;
	path->long_wait_ns = path->longest_wait_ns = STALL_NS;
	set_process(world, 50ULL * PERIOD_NS, STALL_NS, 0);
	assert_int_equal(merger_add(&merger, take_snapshot(world)), 0);
	ARRAY_EACH(row, &world->snapshot.regions) {
		struct figure off = figure_of(total_of(row)[OFF_CPU]);

		if (row->key.kind == KEY_UNOBSERVED)
			assert_true(off.value == STALL_NS);
		if (row->key.kind != KEY_VALUE)
			continue;
		keys++;
		assert_true(off.value < 1e6 && off.value + figure_error(off) >= STALL_NS);
		assert_true(figure_error(figure_of(total_of(row)[WALL])) >= STALL_NS);
		assert_true(total_of(row)[CPU].unkeyed == 0);
	}
	assert_int_equal(keys, 2);
	ARRAY_EACH(row, &merger.sum.regions) {
		assert_int_equal(total_of(row)[OFF_CPU].value, STALL_NS);
		assert_true(figure_error(figure_of(total_of(row)[OFF_CPU])) < STALL_NS / 100.0);
	}
}

/* Windows have timed calls of a Go function for 900 ms, and polls have found it parked so long. */
static const struct count *total_of_parked(struct world *world, double polled_ns)
{
	struct entry *window = add_entry(world, INNER, NO_CALLER);

	sample(world, false);
	world->stacks.slots = ~0U;
	world->regions[OUTER].is_go = world->regions[INNER].is_go = true;
	world->budget.until_ns = 2'000'000'000;
	window->key.is_sampled = true;
	add_calls(world, window, 100, 0, 0);
	window->row.slots[SLOT_WALL].self = 900'000'000;
	add_ticks(path_to(world, IN_BOTH, false), 50);
	path_to(world, IN_BOTH, false)->parked.of[WAIT_SLEEP].value = polled_ns;
	path_to(world, OUTSIDE, false)->polls = (struct polls){2e9, 100};
	set_process(world, 50ULL * PERIOD_NS, 0, 0);
	take_snapshot(world);
	return total_of(row_of(world, INNER));
}

static void parked_time_is_no_less_than_the_probes_have_timed(void **state)
{
	const struct count *total = total_of_parked(*state, 300e6);

	assert_int_equal(total[WALL].value, 900'000'000);
	assert_int_equal(total[CPU].value, 100'000'000);
	assert_int_equal(total[OFF_CPU].value, 800'000'000);
}

static void parked_time_beyond_the_timed_calls_stays(void **state)
{
	assert_int_equal(total_of_parked(*state, 1500e6)[OFF_CPU].value, 1'500'000'000);
}

static void a_region_that_parks_has_no_count_of_voluntary_switches(void **state)
{
	static const char *const LIST = "cpu-time,minor-faults,off-cpu-time,voluntary-switches";
	struct world *world = *state;

	event_set_free(world->events);
	assert_int_equal(event_set_parse(&(struct event_options){&LIST, .list_count = 1},
					 &world->events, &(struct error){}),
			 0);
	assert_true(total_of_parked(world, 1500e6)[OFF_CPU + 1].value == COUNT_UNKNOWN);
}

static void a_call_from_before_the_probes_leaves_its_region_exact(void **state)
{
	struct world *world = *state;

	sample(world, false);
	add_ticks(path_to(world, IN_BOTH, false), 100);
	world->budget.regions.items[OUTER].was_hot = false;
	set_process(world, 100ULL * PERIOD_NS, 0, 0);
	assert_int_equal(take_snapshot(world)->regions.count, 1);
	assert_null(row_of(world, INNER)->callers.items[0].name);
}

static void a_wait_from_before_a_region_was_exact_again_still_counts(void **state)
{
	struct world *world = *state;
	struct stack_path *path;

	sample(world, false);
	world->budget.regions.count = 0;
	path = stack_sums_find(&world->stacks, AGGREGATE, (struct stack_hiding){},
			       &(struct path_step){INNER, 1, true, .may_be_missed = true}, 1);
	add_sample(path, OFF_CPU_SLOT, 5e9, 1);
	set_totals(world->process.total, 1, 6'000'000'000, 0);
	take_snapshot(world);
	assert_int_equal(total_of(row_of(world, INNER))[WALL].value, 5'000'000'000);
}

static void a_stall_hides_no_call_that_is_slow_by_computing(void **state)
{
	constexpr uint64_t SLOW_NS = 20'000'000;
	struct world *world = *state;
	struct entry *window = add_entry(world, INNER, NO_CALLER);
	struct stack_path *path;

	sample(world, false);
	window->key.is_sampled = true;
	add_calls(world, window, 95, 0, 0);
	window->row.buckets[bucket_of(SLOW_NS)] = 5;
	window->row.max_ns = SLOW_NS;
	assert_int_equal(ARRAY_ADD(&world->budget.calls,
				   (struct unseen_calls){AGGREGATE, INNER, .calls = 9900}),
			 0);
	path = path_to(world, IN_BOTH, false);
	add_ticks(path, 50);
	assert_int_equal(histogram_add(&path->ended_waits, bucket_of(LONG_WAIT_NS), 1), 0);
	set_process(world, 50ULL * PERIOD_NS, 0, 0);
	take_snapshot(world);
	assert_int_equal(
		bucket_of(histogram_quantile(&row_of(world, INNER)->estimated.latency, 0.99)),
		bucket_of(SLOW_NS));
}

static void a_call_that_outlasts_intervals_has_all_its_children_taken_off(void **state)
{
	struct world *world = *state;
	struct entry *call = add_entry(world, OUTER, NO_CALLER);

	world->request.interval_ns = 1;
	for (int interval = 0; interval < 3; interval++) {
		stack_sums_free(&world->stacks);
		world->stacks = (struct stack_sums){};
		sample(world, true);
		add_sample(path_to(world, IN_BOTH, false), FAULTS_SLOT, 100, 1);
		if (interval == 2)
			add_calls(world, call, 1, 307, 0);
		set_process(world, 1, 0, 100);
		take_snapshot(world);
	}
	assert_int_equal(self_of(row_of(world, OUTER))[FAULTS].value, 7);
}

static void a_child_that_stacks_cannot_tell_comes_off_its_parent_by_the_windows(void **state)
{
	struct world *world = *state;
	struct entry *window = add_entry(world, INNER, OUTER);

	sample(world, true);
	world->regions[INNER].is_on_stacks = false;
	window->key.is_sampled = true;
	add_calls(world, window, 100, 2, 0);
	add_calls(world, add_entry(world, OUTER, NO_CALLER), 1, 1805, 200);
	assert_int_equal(ARRAY_ADD(&world->budget.calls,
				   (struct unseen_calls){AGGREGATE, INNER, .calls = 900}),
			 0);
	take_snapshot(world);
	assert_int_equal(total_of(row_of(world, INNER))[FAULTS].value, 2000);
	assert_int_equal(self_of(row_of(world, OUTER))[FAULTS].value, 5);
}

static void cpu_time_that_no_sample_saw_goes_to_the_regions_that_slept(void **state)
{
	struct world *world = *state;

	sample(world, false);
	add_ticks(path_to(world, IN_OUTER, false), 400);
	add_ticks(path_to(world, IN_BOTH, false), 100);
	path_to(world, IN_BOTH, false)->sums.of[SLOT_WALL].switches = 10'000;
	set_process(world, 550ULL * PERIOD_NS, 0, 0);
	take_snapshot(world);
	assert_int_equal(total_of(row_of(world, INNER))[CPU].value, 150ULL * PERIOD_NS);
	assert_int_equal(self_of(row_of(world, OUTER))[CPU].value, 400ULL * PERIOD_NS);
}

/* Inner has 1,000 samples under two interpreted frames. Other stacks have `ticks`. */
static struct count cpu_beside(struct world *world, struct stack_hiding other, uint64_t ticks)
{
	const struct path_step step = {INNER, 1, .is_certain = true};
	const struct stack_hiding own = {.may_have_inlined_code = true, .interpreted_frames = 2};
	static struct region_spec spec = {.kind = REGION_JIT, .begin = "inner"};

	world->request.regions.items = &spec;
	stack_sums_free(&world->stacks);
	world->stacks = (struct stack_sums){};
	sample(world, true);
	add_ticks(stack_sums_find(&world->stacks, AGGREGATE, own, &step, 1), 1000);
	add_ticks(stack_sums_find(&world->stacks, AGGREGATE, other, nullptr, 0), ticks);
	set_process(world, (1000 + ticks) * PERIOD_NS, 0, 0);
	take_snapshot(world);
	assert_int_equal(total_of(row_of(world, INNER))[CPU].value, 1000ULL * PERIOD_NS);
	return total_of(row_of(world, INNER))[CPU];
}

static bool is_tight(struct count count)
{
	return !count.at_least && count.bias < 0.03 * (double)count.value;
}

static void a_jit_row_allows_for_stacks_that_may_hide_it(void **state)
{
	const struct stack_hiding compiled = {.may_have_inlined_code = true,
					      .interpreted_frames = 2};
	const struct stack_hiding interpreted = {.interpreted_frames = 3};
	const struct stack_hiding unnamed = {.has_unnamed_code = true};
	struct world *world = *state;
	struct region *region = &world->regions[INNER];
	struct count count;

	region->is_planned = false;
	region->is_of_runtime = region->may_be_interpreted = region->was_on_stack = true;
	region->interpreted_callers = 2;
	assert_true(is_tight(cpu_beside(world, compiled, 1000)));
	assert_true(cpu_beside(world, interpreted, 1000).at_least);
	assert_true(cpu_beside(world, unnamed, 1000).at_least);
	count = cpu_beside(world, interpreted, 100);
	assert_true(!count.at_least && count.bias >= 100 * PERIOD_NS);

	/* Beside a long wait, the same CPU time is little. */
	cpu_beside(world, interpreted, 1000);
	add_sample(&world->stacks.paths.items[0], OFF_CPU_SLOT, 1e4 * PERIOD_NS, 1);
	set_process(world, 2000ULL * PERIOD_NS, 10'000ULL * PERIOD_NS, 0);
	take_snapshot(world);
	count = total_of(row_of(world, INNER))[WALL];
	assert_true(!count.at_least && count.bias >= 1000.0 * PERIOD_NS);

	region->may_be_inlined = true;
	assert_true(cpu_beside(world, compiled, 1000).at_least);
	assert_true(is_tight(cpu_beside(world, (struct stack_hiding){}, 1000)));
}

static double bound_of(struct count count)
{
	assert_true(count.at_least);
	return (double)count.value - figure_error(figure_of(count));
}

static void the_bound_of_wall_time_is_no_less_than_that_of_cpu_time(void **state)
{
	struct world *world = *state;
	struct slot_estimates estimates = {};
	AUTO_FREE struct count *counts = nullptr;

	estimates.of[SLOT_WALL] = (struct slot_estimate){4e8, .variance = 1e14, .at_least = true};
	estimates.of[OFF_CPU_SLOT] = (struct slot_estimate){1e7, .variance = 1e16};
	counts = event_estimates((struct counting){.events = world->events}, &estimates);
	assert_float_equal(bound_of(counts[WALL]), bound_of(counts[CPU]), 1e3);
}

static void a_limit_of_most_of_the_process_is_no_limit(void **state)
{
	struct world *world = *state;
	const struct result_inputs inputs = {.events = world->events, .stacks = &world->stacks};
	struct slot_estimates process = {}, few = {}, most = {};

	process.of[FAULTS_SLOT].value = 1000;
	hidden_calls_allow(&inputs, &(struct attribution){.hidden[FAULTS_SLOT] = 100}, &process,
			   &few);
	hidden_calls_allow(&inputs, &(struct attribution){.hidden[FAULTS_SLOT] = 900}, &process,
			   &most);
	assert_true(!few.of[FAULTS_SLOT].at_least && few.of[FAULTS_SLOT].bias == 100);
	assert_true(most.of[FAULTS_SLOT].at_least);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_jit_row_allows_for_stacks_that_may_hide_it),
		WORLD_TEST(the_bound_of_wall_time_is_no_less_than_that_of_cpu_time),
		WORLD_TEST(a_limit_of_most_of_the_process_is_no_limit),
		WORLD_TEST(parts_add_up_and_errors_hold),
		WORLD_TEST(cpu_time_that_no_sample_saw_goes_to_the_regions_that_slept),
		WORLD_TEST(what_was_all_walked_is_exact_and_the_rest_is_error),
		WORLD_TEST(a_long_wait_counts_once_and_no_window_multiplies_it),
		WORLD_TEST(a_wait_of_no_known_key_is_in_the_error_of_each_and_not_of_their_sum),
		WORLD_TEST(parked_time_is_no_less_than_the_probes_have_timed),
		WORLD_TEST(parked_time_beyond_the_timed_calls_stays),
		WORLD_TEST(a_region_that_parks_has_no_count_of_voluntary_switches),
		WORLD_TEST(a_call_from_before_the_probes_leaves_its_region_exact),
		WORLD_TEST(a_wait_from_before_a_region_was_exact_again_still_counts),
		WORLD_TEST(a_stall_hides_no_call_that_is_slow_by_computing),
		WORLD_TEST(a_call_that_outlasts_intervals_has_all_its_children_taken_off),
		WORLD_TEST(a_child_that_stacks_cannot_tell_comes_off_its_parent_by_the_windows),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

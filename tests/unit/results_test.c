/* Map entries -> a snapshot, with no kernel. */
#include "results_world.h"

static void self_and_outside_add_up_to_the_process(void **state)
{
	struct world *world = *state;
	const struct snapshot *snapshot;

	add_calls(world, add_entry(world, 0, NO_CALLER), 10, 1, 6);
	add_calls(world, add_entry(world, 1, 0), 20, 3, 0);
	world->process.total[FAULTS_SLOT] += 5;
	snapshot = take_snapshot(world);
	assert_int_equal(snapshot->regions.count, 2);
	assert_int_equal(snapshot->regions.items[0].total[FAULTS].value, 70);
	assert_int_equal(snapshot->regions.items[0].self[FAULTS].value, 10);
	assert_int_equal(snapshot->regions.items[1].self[FAULTS].value, 60);
	assert_string_equal(snapshot->regions.items[1].callers.items[0].name, "outer");
	assert_null(snapshot->regions.items[1].estimated.total);
	assert_int_equal(snapshot->processes.items[0].outside[FAULTS].value, 5);
}

static void an_interval_has_only_what_is_new_and_an_end_deletes_the_entries(void **state)
{
	struct world *world = *state;
	struct entry *entry = add_entry(world, 0, NO_CALLER);

	world->request.interval_ns = 1;
	add_calls(world, entry, 10, 2, 0);
	take_snapshot(world);
	assert_int_equal(take_snapshot(world)->regions.count, 0);
	assert_int_equal(world->deletions, 0);
	add_calls(world, entry, 3, 2, 0);
	world->process.live_threads = 0;
	world->process.ended_ns = 1;
	assert_int_equal(take_snapshot(world)->regions.items[0].calls, 3);
	assert_int_equal(world->snapshot.processes.items[0].total[FAULTS].value, 6);
	assert_int_equal(world->deletions, 2);
}

static void times_that_the_probes_cost_would_wipe_out_are_unknown(void **state)
{
	struct world *world = *state;
	const struct process_row *row;

	add_calls(world, add_entry(world, 0, NO_CALLER), 1'000'000, 2, 0);
	world->process.total[SLOT_PROBE] = 2 * world->process.total[SLOT_WALL];
	row = take_snapshot(world)->processes.items;
	assert_int_equal(row->total[WALL].value, COUNT_UNKNOWN);
	assert_int_equal(row->total[CPU].value, COUNT_UNKNOWN);
	assert_int_equal(row->total[FAULTS].value, 2'000'000);
	assert_int_equal(world->snapshot.overhead.probes_ns, world->process.total[SLOT_WALL]);
}

static void calibration_is_no_process(void **state)
{
	struct world *world = *state;

	world->process.pid = TOOL_PID;
	add_calls(world, add_entry(world, 0, NO_CALLER), 10, 2, 0);
	assert_int_equal(take_snapshot(world)->processes.count, 0);
	assert_int_equal(world->snapshot.regions.count, 0);
}

static void calls_of_an_earlier_generation_are_lost(void **state)
{
	struct world *world = *state;

	world->regions[0].id += REGION_LIMIT;
	world->regions[1] = (struct region){.id = 1};
	add_calls(world, add_entry(world, 0, NO_CALLER), 4, 1, 0);
	add_calls(world, add_entry(world, 1, NO_CALLER), 2, 1, 0);
	add_calls(world, add_entry(world, REGION_LIMIT, 0), 1, 1, 0);
	assert_int_equal(take_snapshot(world)->regions.count, 1);
	assert_int_equal(world->snapshot.regions.items[0].calls, 1);
	assert_null(world->snapshot.regions.items[0].callers.items[0].name);
	assert_int_equal(world->snapshot.lost.items[0].count, 6);
}

static void a_dropped_hook_makes_only_its_events_unknown(void **state)
{
	struct world *world = *state;
	const struct region_row *row;

	world->budget.dropped_hooks = 1U << HOOKS_SWITCH;
	add_calls(world, add_entry(world, 0, NO_CALLER), 10, 2, 0);
	row = take_snapshot(world)->regions.items;
	assert_non_null(world->snapshot.events.items[CPU].reason);
	assert_int_equal(row->total[CPU].value, COUNT_UNKNOWN);
	assert_int_equal(row->total[WALL].value, 10'000);
	assert_int_equal(row->total[FAULTS].value, 20);
}

static void a_sampled_region_that_no_window_saw_has_a_row_that_says_so(void **state)
{
	struct world *world = *state;

	assert_int_equal(ARRAY_ADD(&world->budget.regions, (struct region_report){.was_hot = true}),
			 0);
	assert_int_equal(take_snapshot(world)->regions.count, 1);
	assert_true(world->snapshot.regions.items[0].estimated.calls.at_least);
	assert_int_equal(world->snapshot.processes.items[0].outside[FAULTS].value, COUNT_UNKNOWN);
}

static void only_a_copied_region_loses_its_coverage(void **state)
{
	struct world *world = *state;

	world->regions[1].is_copied = true;
	assert_int_equal(unprobed_note_copies(&world->unprobed, PID), 0);
	add_calls(world, add_entry(world, 0, NO_CALLER), 10, 2, 0);
	assert_int_equal(take_snapshot(world)->regions.count, 2);
	assert_null(world->snapshot.regions.items[0].estimated.total);
	assert_true(world->snapshot.regions.items[1].estimated.calls.at_least);
}

static int expire_key(struct world *world, uint32_t id)
{
	return split_keys_expire(&world->keys, &(struct key_value){KEY_UNSIGNED, .number = id},
				 &id);
}

static void a_key_goes_after_an_idle_interval_and_keeps_its_name(void **state)
{
	struct world *world = *state;
	struct entry *entry = add_entry(world, 0, NO_CALLER);

	entry->key.key = 40;
	for (int interval = 0; interval < 3; interval++) {
		assert_int_equal(expire_key(world, 40), VISIT_KEEP);
		assert_int_equal(expire_key(world, 41), interval < 2 ? VISIT_KEEP : VISIT_DELETE);
		add_calls(world, entry, 1, 0, 0);
		assert_string_equal(take_snapshot(world)->regions.items[0].key.text, "40");
		assert_int_equal(split_keys_end_interval(&world->keys), 0);
	}
	entry->key.key = 41;
	assert_string_equal(take_snapshot(world)->regions.items[0].key.text, "41");
}

static void the_names_of_deleted_keys_are_bounded(void **state)
{
	struct world *world = *state;

	for (uint32_t interval = 0; interval < 50; interval++) {
		for (uint32_t id = 0; id < 1000; id++) {
			expire_key(world, KEY_ID_FIRST + 1000 * interval + id);
			if (interval >= 2)
				expire_key(world, KEY_ID_FIRST + 1000 * (interval - 2) + id);
		}
		assert_int_equal(split_keys_end_interval(&world->keys), 0);
	}
	assert_int_equal(world->keys.all.count, KEY_LIMIT + 2000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(self_and_outside_add_up_to_the_process),
		WORLD_TEST(an_interval_has_only_what_is_new_and_an_end_deletes_the_entries),
		WORLD_TEST(times_that_the_probes_cost_would_wipe_out_are_unknown),
		WORLD_TEST(calibration_is_no_process),
		WORLD_TEST(calls_of_an_earlier_generation_are_lost),
		WORLD_TEST(a_dropped_hook_makes_only_its_events_unknown),
		WORLD_TEST(a_sampled_region_that_no_window_saw_has_a_row_that_says_so),
		WORLD_TEST(only_a_copied_region_loses_its_coverage),
		WORLD_TEST(a_key_goes_after_an_idle_interval_and_keeps_its_name),
		WORLD_TEST(the_names_of_deleted_keys_are_bounded),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Map entries -> a snapshot, with no kernel. */
#include "results/notes.h"

#include "base/cleanup.h"
#include "binaries/binaries.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	PID = 100,
	TOOL_PID = 7,
	AGGREGATE = 1,
	/* The events, and the slots after the two clocks. */
	WALL = 0,
	CPU = 1,
	FAULTS = 2,
	FAULTS_SLOT = 3,
};

/* One process, in which `outer` calls `inner`. */
struct world {
	struct request request;
	struct event_set *events;
	struct file file;
	struct region regions[2];
	struct budget_report budget;
	struct unprobed unprobed;
	struct split_keys keys;
	struct map_memory memory;
	struct aggregate process;
	struct entry {
		struct row_key key;
		struct row row;
	} rows[3];
	size_t row_count;
	unsigned deletions;
	struct snapshot snapshot;
};

static int set_up(void **state)
{
	static const char *const LIST = "cpu-time,minor-faults";
	struct world *world = *state = calloc(1, sizeof(*world));

	assert_non_null(world);
	world->request.split_argument = -1;
	world->process = (struct aggregate){.pid = PID, .live_threads = 1, .comm = "app"};
	world->budget.until_ns = 1'000'000;
	for (uint32_t i = 0; i < LENGTH(world->regions); i++)
		world->regions[i] = (struct region){i, i ? "inner" : "outer", .file = &world->file,
						    .path = "/app", .is_planned = true};
	return event_set_parse(&(struct event_options){&LIST, .list_count = 1}, &world->events,
			       &(struct error){});
}

static int tear_down(void **state)
{
	struct world *world = *state;

	snapshot_free(&world->snapshot);
	event_set_free(world->events);
	budget_report_free(&world->budget);
	unprobed_restart(&world->unprobed);
	split_keys_free(&world->keys);
	map_memory_free(&world->memory);
	free(world);
	return 0;
}

static struct entry *add_entry(struct world *world, uint32_t region, uint32_t caller)
{
	world->rows[world->row_count].key =
		(struct row_key){AGGREGATE, region, caller, .outcome = OUTCOME_COMPLETED};
	return &world->rows[world->row_count++];
}

/* Each takes 1,000 ns, and has faults of its own and in its children. */
static void add_calls(struct world *world, struct entry *entry, uint64_t calls, uint64_t own_faults,
		      uint64_t child_faults)
{
	entry->row.buckets[bucket_of(1000)] += calls;
	entry->row.slots[SLOT_WALL].self += 1000 * calls;
	entry->row.slots[FAULTS_SLOT].self += own_faults * calls;
	entry->row.slots[FAULTS_SLOT].children += child_faults * calls;
	world->process.total[SLOT_WALL] += 1000 * calls;
	world->process.total[FAULTS_SLOT] += own_faults * calls;
	world->process.inside[FAULTS_SLOT] += own_faults * calls;
}

static bool maps_file(void *, pid_t, const struct file *)
{
	return true;
}

static const struct snapshot *take_snapshot(struct world *world)
{
	struct region_table regions = {{world->regions, LENGTH(world->regions), 0}};
	CLEANUP(deltas_free)
	struct deltas deltas = {DELTAS_OF_ALL, &world->memory, &regions, .own_pid = TOOL_PID};
	struct result_inputs inputs = {&world->request,
				       world->events,
				       nullptr,
				       &regions,
				       &world->budget,
				       &world->unprobed,
				       &(struct stack_sums){},
				       .keys = &world->keys,
				       .maps_file = maps_file};

	snapshot_free(&world->snapshot);
	world->snapshot = (struct snapshot){};
	world->deletions = deltas_visit_aggregate(&deltas, &(uint64_t){AGGREGATE}, &world->process);
	for (size_t i = 0; i < world->row_count; i++)
		world->deletions +=
			deltas_visit_row(&deltas, &world->rows[i].key, &world->rows[i].row);
	deltas_finish(&deltas);
	assert_int_equal(event_set_describe(world->events, &world->snapshot), 0);
	assert_int_equal(
		notes_drop_events(world->budget.dropped_hooks, world->events, &world->snapshot), 0);
	assert_int_equal(results_add_rows(&inputs, &deltas, &world->snapshot), 0);
	return &world->snapshot;
}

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
		cmocka_unit_test_setup_teardown(self_and_outside_add_up_to_the_process, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			an_interval_has_only_what_is_new_and_an_end_deletes_the_entries, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(
			times_that_the_probes_cost_would_wipe_out_are_unknown, set_up, tear_down),
		cmocka_unit_test_setup_teardown(calibration_is_no_process, set_up, tear_down),
		cmocka_unit_test_setup_teardown(calls_of_an_earlier_generation_are_lost, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_dropped_hook_makes_only_its_events_unknown,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			a_sampled_region_that_no_window_saw_has_a_row_that_says_so, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(only_a_copied_region_loses_its_coverage, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			a_key_goes_after_an_idle_interval_and_keeps_its_name, set_up, tear_down),
		cmocka_unit_test_setup_teardown(the_names_of_deleted_keys_are_bounded, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

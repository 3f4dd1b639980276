#include "results_world.h"

int set_up(void **state)
{
	static const char *const LIST = "cpu-time,minor-faults,off-cpu-time";
	struct world *world = *state = calloc(1, sizeof(*world));

	assert_non_null(world);
	world->request.split_argument = -1;
	world->process = (struct aggregate){.pid = PID, .live_threads = 1, .comm = "app"};
	world->budget.until_ns = 1'000'000;
	for (uint32_t i = 0; i < LENGTH(world->regions); i++)
		world->regions[i] = (struct region){i,
						    i ? "inner" : "outer",
						    .file = &world->file,
						    .path = "/app",
						    .is_planned = true,
						    .is_on_stacks = true};
	return event_set_parse(&(struct event_options){&LIST, .list_count = 1}, &world->events,
			       &(struct error){});
}

int tear_down(void **state)
{
	struct world *world = *state;

	snapshot_free(&world->snapshot);
	event_set_free(world->events);
	budget_report_free(&world->budget);
	unprobed_restart(&world->unprobed);
	ARRAY_FREE(&world->carried.all);
	stack_sums_free(&world->stacks);
	split_keys_free(&world->keys);
	map_memory_free(&world->memory);
	free(world);
	return 0;
}

struct entry *add_entry(struct world *world, uint32_t region, uint32_t caller)
{
	world->rows[world->row_count].key =
		(struct row_key){AGGREGATE, region, caller, .outcome = OUTCOME_COMPLETED};
	return &world->rows[world->row_count++];
}

void add_calls(struct world *world, struct entry *entry, uint64_t calls, uint64_t own_faults,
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

const struct snapshot *take_snapshot(struct world *world)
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
				       &world->stacks,
				       .keys = &world->keys,
				       .waits = &world->waits,
				       .carried = &world->carried,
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

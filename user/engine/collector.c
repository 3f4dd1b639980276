#include "engine/collector.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "binaries/diagnostics.h"
#include "kernel/control.h"
#include "kernel/tables.h"
#include "results/notes.h"
#include "results/slowest.h"

#include <string.h>
#include <sys/utsname.h>

static constexpr size_t CGROUP_LIMIT = 8192;
static constexpr size_t ENDED_LIMIT = 2048;
/* From this many values of --split on, those that are idle are deleted. */
static constexpr uint32_t MANY_KEYS = KEY_LIMIT / 4;

static int begin_snapshot(struct collector *collector)
{
	struct snapshot *snapshot = &collector->snapshot;
	const struct request *request = collector->request;
	struct utsname system = {};

	uname(&system);
	*snapshot = (struct snapshot){
		.host = strdup(system.nodename),
		.kernel = strdup(system.release),
		.started_unix_ns =
			clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - collector->from_ns),
		.interval = request->interval_ns ? ++collector->intervals : 0,
		.by = request->by == BY_THREAD ? BY_THREAD : BY_PROCESS,
	};
	if (!request->command && !(snapshot->target = request_target_words(request, " ")))
		return -ENOMEM;
	for (char *const *word = request->command; word && *word; word++) {
		char **copy = ARRAY_PUSH(&snapshot->command);

		if (!copy || !(*copy = strdup(*word)))
			return -ENOMEM;
	}
	event_set_free(collector->interval_events);
	collector->interval_events = event_set_copy(collector->events);
	if (!snapshot->host || !snapshot->kernel || !collector->interval_events)
		return -ENOMEM;
	return event_set_describe(collector->events, snapshot);
}

static struct deltas new_deltas(struct collector *collector, enum delta_scope scope)
{
	return (struct deltas){scope, &collector->memory, &collector->binaries->regions,
			       .own_pid = getpid()};
}

/* A service exports only counters. */
static int read_resident(struct collector *collector, struct snapshot *snapshot)
{
	return collector->request->is_service
		       ? 0
		       : resident_sizes_update(&collector->resident, collector->kernel, snapshot);
}

int collector_start(struct collector *collector)
{
	CLEANUP(deltas_free) struct deltas before = new_deltas(collector, DELTAS_OF_ALL);
	bool has_running_targets = !collector->request->command;
	int status = read_resident(collector, nullptr) ?: governor_begin(collector->governor);

	if (!status && has_running_targets)
		status = kernel_iterate(collector->kernel, ITERATE_FLUSH, 0);
	collector->from_ns = clock_ns(CLOCK_MONOTONIC);
	control_pause(collector->kernel, false);
	collector->tool_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	if (!status && has_running_targets)
		status = table_scan(collector->kernel, TABLE_AGGREGATES, deltas_visit_aggregate,
				    &before);
	deltas_finish(&before);
	return status ?: begin_snapshot(collector);
}

void collector_delay_start(struct collector *collector, uint64_t ns)
{
	collector->from_ns += ns;
	collector->snapshot.started_unix_ns += ns;
	collector->tool_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

void collector_close(struct collector *collector)
{
	snapshot_free(&collector->snapshot);
	event_set_free(collector->interval_events);
	map_memory_free(&collector->memory);
	split_keys_free(&collector->keys);
	stack_sums_free(&collector->stacks);
	ARRAY_FREE(&collector->carried.all);
	region_waits_free(&collector->waits);
	cgroup_names_free(&collector->cgroups);
	resident_sizes_free(&collector->resident);
}

static int note_entered(void *binaries, const void *key, const void *)
{
	binaries_note_entered(binaries, region_index_of(((const struct row_key *)key)->region));
	return VISIT_KEEP;
}

/* A chosen function may be a loop that never returns. Until a call is seen, stacks measure it. */
static int find_entered(struct collector *collector)
{
	ARRAY_EACH(region, &collector->binaries->regions.all)
		if (region->is_unentered)
			return table_scan(collector->kernel, TABLE_ROWS, note_entered,
					  collector->binaries);
	return 0;
}

int collector_tick(struct collector *collector)
{
	int status = request_names_cgroups(collector->request)
			     ? cgroup_names_learn(&collector->cgroups, collector->kernel)
			     : 0;

	return status ?: find_entered(collector) ?: profiler_is_filling(collector->profiler) ? collector_drain(collector) : 0;
}

int collector_add_loss(struct collector *collector, const char *reason, uint64_t count)
{
	return snapshot_add_loss(&collector->snapshot, reason, count);
}

bool collector_should_end_interval(const struct collector *collector)
{
	struct governor_state governor = governor_state(collector->governor);

	return collector->snapshot.processes.count >= ENDED_LIMIT ||
	       kernel_control(collector->kernel)->keys_made - collector->keys_made >= MANY_KEYS ||
	       (governor.interval_drops & ~governor.dropped_hooks);
}

static const char *cgroup_path(void *context, uint64_t id)
{
	struct collector *collector = context;

	return cgroup_names_find(&collector->cgroups, id);
}

static bool maps_file(void *context, pid_t pid, const struct file *file)
{
	const struct collector *collector = context;
	const struct process *process = placement_find(collector->placement, pid);

	return process && process->file_set && file_set_has_file(process->file_set, file);
}

static int name_wait(void *context, const struct stack_wait *wait, struct long_wait *named)
{
	return profiler_name_wait(((struct collector *)context)->profiler, wait, named);
}

static struct result_inputs inputs_of(struct collector *collector,
				      const struct budget_report *report)
{
	return (struct result_inputs){
		.request = collector->request,
		.events = collector->interval_events,
		.rates = &collector->binaries->costs.rates,
		.regions = &collector->binaries->regions,
		.budget = report,
		.unprobed = placement_unprobed(collector->placement),
		.stacks = &collector->stacks,
		.keys = &collector->keys,
		.waits = &collector->waits,
		.carried = &collector->carried,
		.from_ns = collector->from_ns,
		.cgroup_path = cgroup_path,
		.maps_file = maps_file,
		.name_wait = name_wait,
		.context = collector,
	};
}

struct row_scan {
	const struct collector *collector;
	struct deltas *deltas;
};

static bool is_obsolete(const struct collector *collector, const struct row_key *key)
{
	const struct region_table *regions = &collector->binaries->regions;

	return !region_with_id(regions, key->region) ||
	       (key->caller != NO_CALLER && !region_with_id(regions, key->caller)) ||
	       split_keys_is_deleted(&collector->keys, key->key);
}

/* A row of a live process goes too, once its region, its caller or its key has. */
static int visit_row(void *context, const void *key, const void *value)
{
	const struct row_scan *scan = context;
	struct row last;

	if (deltas_cover(scan->deltas, key) && is_obsolete(scan->collector, key) &&
	    table_take(scan->collector->kernel, TABLE_ROWS, key, &last) == 0)
		return deltas_add_row(scan->deltas, key, &last);
	return deltas_visit_row(scan->deltas, key, value);
}

static int learn_keys(struct collector *collector)
{
	return table_scan(collector->kernel, TABLE_KEYS, split_keys_learn, &collector->keys);
}

static int add_rows(struct collector *collector, const struct result_inputs *inputs,
		    enum delta_scope scope)
{
	CLEANUP(deltas_free) struct deltas deltas = new_deltas(collector, scope);
	struct kernel *kernel = collector->kernel;
	int status = notes_drop_events(inputs->budget->dropped_hooks, collector->interval_events,
				       &collector->snapshot);

	for (size_t i = 0; i < inputs->budget->regions.count; i++)
		if (inputs->budget->regions.items[i].was_hot)
			binaries_note_entered(collector->binaries, i);
	status = status ?: find_entered(collector);
	if (!status && scope == DELTAS_OF_ALL && kernel_control(kernel)->key_count >= MANY_KEYS)
		status = table_scan(kernel, TABLE_KEYS, split_keys_expire, &collector->keys);
	status = status ?: table_scan(kernel, TABLE_AGGREGATES, deltas_visit_aggregate, &deltas) ?:
		table_scan(kernel, TABLE_ROWS, visit_row, &(struct row_scan){collector, &deltas});
	deltas_finish(&deltas);
	if (scope != DELTAS_OF_ENDED)
		governor_end_report(collector->governor);
	status = status ?: profiler_take(collector->profiler, inputs, scope, &collector->stacks) ?: learn_keys(collector) ?: results_add_rows(inputs, &deltas, &collector->snapshot);
	return status
		       ?: stack_sums_remove(&collector->stacks, scope == DELTAS_OF_ENDED
									? &deltas.aggregate_index
									: nullptr);
}

int collector_drain(struct collector *collector)
{
	CLEANUP(budget_report_free) struct budget_report report = {};
	struct result_inputs inputs = inputs_of(collector, &report);

	return collector->before_stacks(collector->context, false) ?: governor_report(collector->governor, REPORT_SO_FAR, &report)
		       ?: add_rows(collector, &inputs, DELTAS_OF_ENDED);
}

static int add_slowest(struct collector *collector, const struct result_inputs *inputs)
{
	CLEANUP(slowest_free) struct slowest slowest = {inputs, .snapshot = &collector->snapshot};
	struct kernel *kernel = collector->kernel;
	int status;

	if (!collector->request->slowest)
		return 0;
	status = table_scan(kernel, TABLE_SLOW_WALLS, nullptr, nullptr);
	for (size_t i = 0; i < inputs->regions->all.count; i++)
		kernel_gates(kernel)[i].slow_floor_ns = 0;
	return status ?: learn_keys(collector) ?: table_scan(kernel, TABLE_SLOW_CALLS, slowest_visit_call, &slowest) ?:
		table_scan(kernel, TABLE_BANDS, slowest_visit_band, &slowest) ?: slowest_finish(&slowest);
}

static uint64_t since_reported(uint64_t *reported, uint64_t total)
{
	return total - TAKE_OR(*reported, total);
}

static int add_notes(struct collector *collector, const struct result_inputs *inputs,
		     uint64_t tool_ns)
{
	struct kernel *kernel = collector->kernel;
	struct interval_facts facts = {
		.skipped_hooks =
			since_reported(&collector->skipped_hooks, kernel_skipped_hooks(kernel)),
		.tool_ns = since_reported(&collector->tool_ns, tool_ns),
		.lacked_fds = placement_lacked_fds(collector->placement),
		.markers_trap = collector->binaries->markers_trap,
	};

	for (enum drop drop = 0; drop < DROP_COUNT; drop++)
		facts.drops[drop] = since_reported(&collector->drops[drop],
						   kernel_control(kernel)->drops[drop]);
	return diagnose_regions(collector->binaries, &collector->snapshot)
		       ?: notes_add(inputs, &facts, &collector->snapshot);
}

int collector_take(struct collector *collector, bool is_last, struct snapshot *snapshot)
{
	CLEANUP(budget_report_free) struct budget_report report = {};
	struct result_inputs inputs = inputs_of(collector, &report);
	uint64_t tool_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID), now_ns = clock_ns(CLOCK_MONOTONIC);
	int status = placement_note_unprobed(collector->placement, is_last)
			     ?: is_last ? profiler_end_interval(collector->profiler, true, now_ns)
					: 0;

	status = status ?: governor_report(collector->governor, is_last ? REPORT_LAST : REPORT_INTERVAL, &report) ?: is_last ? 0 : profiler_end_interval(collector->profiler, false, now_ns);
	if (status)
		return status;
	/* Reading and formatting a large result take a while, so the probes go first. */
	if (is_last) {
		placement_detach(collector->placement);
		status = collector->before_stacks(collector->context, true);
	}
	collector->snapshot.elapsed_ns = report.until_ns - collector->from_ns;
	status = status ?: add_rows(collector, &inputs, is_last ? DELTAS_LAST : DELTAS_OF_ALL) ?:
		read_resident(collector, &collector->snapshot) ?: add_slowest(collector, &inputs) ?: add_notes(collector, &inputs, tool_ns) ?: profiler_report(collector->profiler, report.dropped_hooks, &collector->snapshot) ?: split_keys_end_interval(&collector->keys);
	placement_end_interval(collector->placement);
	if (collector->cgroups.paths.count > CGROUP_LIMIT)
		cgroup_names_free(&collector->cgroups);
	*snapshot = TAKE_OR(collector->snapshot, (struct snapshot){});
	collector->keys_made = kernel_control(collector->kernel)->keys_made;
	collector->from_ns = report.until_ns;
	return status ?: is_last ? 0 : begin_snapshot(collector);
}

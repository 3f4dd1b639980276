#include "engine/collector.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "binaries/diagnostics.h"
#include "kernel/tables.h"

#include <string.h>
#include <sys/param.h>
#include <sys/utsname.h>

static constexpr size_t CGROUP_LIMIT = 8192;

static const char *const DROP_REASONS[DROP_COUNT] = {
	[DROP_THREAD] = "threads that the kernel had no memory to follow",
	[DROP_SKIPPED_THREAD] = "threads that started too fast to be followed within the budget",
	[DROP_AGGREGATE] = "threads that did not fit in the table of processes",
	[DROP_TOTALS] = "threads whose last counts could not be read",
	[DROP_ROW] = "calls that did not fit in the table of regions",
	[DROP_STACK] = "probe hits whose thread or goroutine could not be followed",
	[DROP_FRAME] = "calls nested too deeply to be followed",
	[DROP_RETURN_DEPTH] =
		"calls past the kernel's 64 nested uretprobes (--returns exits has no limit)",
	[DROP_RETURN_SITE] =
		"calls that were counted but not timed, since their caller had no probe",
	[DROP_SWITCH] = "context switches that were not seen",
	[DROP_READING] = "readings that context switches kept interrupting",
	[DROP_SLOW_CALL] = "calls left out of --slowest",
	[DROP_LOG] = "logs of light markers that could not be read",
	[DROP_RECORDS] =
		"stretches of light markers' calls that were overwritten before they were read",
};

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
	for (char *const *word = request->command; word && *word; word++) {
		char **copy = ARRAY_PUSH(&snapshot->command);

		if (!copy || !(*copy = strdup(*word)))
			return -ENOMEM;
	}
	return snapshot->host && snapshot->kernel ? event_set_describe(request->events, snapshot)
						  : -ENOMEM;
}

int collector_start(struct collector *collector)
{
	CLEANUP(harvest_free) struct harvest before = {};
	int status = 0;

	if (!collector->request->command)
		status = kernel_iterate(collector->kernel, ITERATE_FLUSH, 0);
	collector->from_ns = clock_ns(CLOCK_MONOTONIC);
	kernel_control(collector->kernel)->paused = false;
	if (!status && !collector->request->command)
		status = harvest_take(collector->kernel, &collector->memory, HARVEST_BASELINE,
				      &before);
	return status ?: begin_snapshot(collector);
}

void collector_delay_start(struct collector *collector, uint64_t ns)
{
	collector->from_ns += ns;
	collector->snapshot.started_unix_ns += ns;
	collector->governor->reported.tool_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

void collector_close(struct collector *collector)
{
	snapshot_free(&collector->snapshot);
	harvest_memory_free(&collector->memory);
	ARRAY_FREE(&collector->keys);
	cgroup_names_free(&collector->cgroups);
}

static int collect(struct collector *collector, enum harvest_kind kind)
{
	CLEANUP(harvest_free) struct harvest harvest = {};

	return harvest_take(collector->kernel, &collector->memory, kind, &harvest)
		       ?: collector_add_rows(collector, &harvest);
}

static int add_probes_ns(void *sum, const void *key, const void *aggregate)
{
	(void)key;
	*(uint64_t *)sum += ((const struct aggregate *)aggregate)->total[SLOT_PROBE];
	return VISIT_KEEP;
}

int collector_probes_ns(struct collector *collector, uint64_t *ns)
{
	*ns = 0;
	return kernel_iterate(collector->kernel, ITERATE_FLUSH, 0)
		       ?: table_scan(collector->kernel, TABLE_AGGREGATES, add_probes_ns, ns);
}

int collector_drain(struct collector *collector)
{
	return governor_end_stretch(collector->governor) ?: collect(collector, HARVEST_ENDED);
}

struct count *collector_counts(const struct collector *collector, const struct region *region,
			       const void *slots)
{
	struct count *counts = snapshot_new_counts(&collector->snapshot);

	if (!counts)
		return nullptr;
	event_set_counts(collector->request->events, slots,
			 &collector->placement->binaries->costs.rates, counts);
	for (size_t i = 1; region && region->is_go && i < collector->snapshot.events.count; i++)
		counts[i].value = COUNT_UNKNOWN;
	return counts;
}

static int remember_key(void *context, const void *value, const void *id)
{
	struct collector *collector = context;

	while (collector->keys.count <= *(const uint32_t *)id)
		if (ARRAY_ADD(&collector->keys, (struct key_value){.form = KEY_FORM_COUNT}))
			return -ENOMEM;
	collector->keys.items[*(const uint32_t *)id] = *(const struct key_value *)value;
	return VISIT_KEEP;
}

int collector_name_key(struct collector *collector, uint32_t id, struct key *key)
{
	static const enum key_kind FIXED[] = {[KEY_ID_NONE] = KEY_NONE,
					      [KEY_ID_UNREADABLE] = KEY_UNREADABLE,
					      [KEY_ID_OTHER] = KEY_OTHER};
	const struct key_value *value;
	int status = 0;

	if (id < KEY_ID_FIRST) {
		key->kind = FIXED[id];
		return 0;
	}
	if (id >= collector->keys.count || collector->keys.items[id].form == KEY_FORM_COUNT)
		status = table_scan(collector->kernel, TABLE_KEYS, remember_key, collector);
	if (status || id >= collector->keys.count)
		return status ?: -ENOENT;
	value = &collector->keys.items[id];
	key->kind = value->form == KEY_STRING_START ? KEY_TRUNCATED : KEY_VALUE;
	if (value->form == KEY_STRING || value->form == KEY_STRING_START)
		key->text = strndup(value->text, sizeof(value->text));
	else if (asprintf(&key->text, value->form == KEY_SIGNED ? "%lld" : "%llu", value->number) <
		 0)
		key->text = nullptr;
	return key->text ? 0 : -ENOMEM;
}

static int add_losses(struct collector *collector)
{
	struct snapshot *snapshot = &collector->snapshot;
	volatile struct control *control = kernel_control(collector->kernel);
	uint64_t skipped = kernel_skipped_hooks(collector->kernel);
	int status = snapshot_add_loss(snapshot, "hooks that the kernel skipped",
				       skipped - collector->skipped_hooks)
			     ?: placement_describe_gaps(collector->placement, snapshot);

	collector->skipped_hooks = skipped;
	for (int drop = 0; !status && drop < DROP_COUNT; drop++) {
		uint64_t drops = control->drops[drop];

		status = snapshot_add_loss(snapshot, DROP_REASONS[drop],
					   drops - collector->drops[drop]);
		collector->drops[drop] = drops;
	}
	return status;
}

/* An event may have been dropped since the first rows were made. */
static int update_events(struct collector *collector)
{
	CLEANUP(snapshot_free) struct snapshot latest = {};
	struct snapshot *snapshot = &collector->snapshot;
	int status = event_set_describe(collector->request->events, &latest);

	for (size_t i = 0; !status && i < snapshot->events.count; i++) {
		if (snapshot->events.items[i].reason || !latest.events.items[i].reason)
			continue;
		snapshot->events.items[i].reason = TAKE(latest.events.items[i].reason);
		ARRAY_EACH(process, &snapshot->processes)
			process->total[i].value = process->outside[i].value = COUNT_UNKNOWN;
		ARRAY_EACH(region, &snapshot->regions)
			region->total[i].value = region->self[i].value = COUNT_UNKNOWN;
	}
	return status;
}

int collector_take(struct collector *collector, bool is_last, struct snapshot *snapshot)
{
	struct snapshot *next = &collector->snapshot;
	int status =
		governor_end_stretch(collector->governor)
			?: kernel_iterate(collector->kernel, is_last ? ITERATE_FINISH : ITERATE_FLUSH, 0);

	collector->until_ns = clock_ns(CLOCK_MONOTONIC);
	next->elapsed_ns = collector->until_ns - collector->from_ns;
	status = status ?: update_events(collector) ?: collect(collector, is_last ? HARVEST_LAST : HARVEST_ALL) ?:
		collector_add_slowest(collector) ?: add_losses(collector) ?:
		diagnose_regions(collector->placement->binaries, next) ?: governor_describe(collector->governor, next);
	placement_forget_gaps(collector->placement);
	if (collector->cgroups.paths.count > CGROUP_LIMIT)
		cgroup_names_free(&collector->cgroups);

	if (!status && !collector->request->budget && next->overhead.base_ns &&
	    next->overhead.probes_ns > next->overhead.base_ns / 2)
		status = snapshot_add_note(
			next,
			"The probes took most of the CPU time, so the times that are left are rough. The counts hold. Name fewer regions, or sample them with --overhead 10%%.");
	next->overhead.base_ns = MAX(next->overhead.base_ns, next->elapsed_ns);
	*snapshot = *next;
	*next = (struct snapshot){};
	collector->from_ns = TAKE_OR(collector->until_ns, 0);
	return status ?: is_last ? 0 : begin_snapshot(collector);
}

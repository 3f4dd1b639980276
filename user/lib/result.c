#include "lib/result.h"

#include "base/cleanup.h"
#include "events/event.h"
#include "lib/rows.h"
#include "model/figures.h"
#include "results/figures.h"

#include <string.h>
#include <sys/param.h>
#include <sys/single_threaded.h>
#include <sys/utsname.h>

void result_start(struct result *result, const struct event_set *events)
{
	*result = (struct result){
		.events = events,
		.origin = {.started_unix_ns = clock_ns(CLOCK_REALTIME),
			   .wall_ns = clock_ns(CLOCK_MONOTONIC_RAW),
			   .cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID)},
	};
	slots_from_usage(event_set_layout(events), RUSAGE_SELF, result->origin.usage);
}

static int add_thread(struct merger *merger, const struct event_set *events,
		      const struct recorder *recorder, enum open_calls open_calls)
{
	CLEANUP(snapshot_free) struct snapshot rows = {};

	return event_set_describe(events, &rows) ?: rows_add(&rows, events, recorder, open_calls) ?:
		merger_add(merger, &rows);
}

int result_retire(struct result *result, const struct recorder *recorder)
{
	result->probe_ns += recorder->probe_ns;
	return add_thread(&result->retired, result->events, recorder, OPEN_CALLS_CURRENT);
}

static int read_command(struct snapshot *snapshot)
{
	AUTO_FCLOSE FILE *words = fopen("/proc/thread-self/cmdline", "re");

	while (words) {
		char *word = nullptr;

		if (getdelim(&word, &(size_t){}, '\0', words) < 0) {
			free(word);
			break;
		}
		if (ARRAY_ADD(&snapshot->command, word)) {
			free(word);
			return -ENOMEM;
		}
	}
	return 0;
}

/* The kernel sums getrusage and CPU time over all threads. The rest needs there to be just one. */
static int add_process(const struct result *result, const struct recorder *own, uint64_t probe_ns,
		       struct snapshot *snapshot)
{
	const struct slot_layout *layout = event_set_layout(result->events);
	struct process_row *row = ARRAY_PUSH(&snapshot->processes);
	uint64_t slots[SLOT_LIMIT] = {}, usage[SLOT_LIMIT] = {};
	struct totals_mask missing = {~(USAGE_SOURCES | SOURCE_BIT(SOURCE_PROBE)), ~0U};
	uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - result->origin.cpu_ns;

	if (own && own == result->first && __libc_single_threaded) {
		memcpy(slots, own->last, sizeof(slots));
		missing = own->meter.missing;
	}
	slots_from_usage(layout, RUSAGE_SELF, usage);
	for (unsigned source = 0; source < SOURCE_COUNT; source++) {
		unsigned slot = layout->of_source[source];

		if (USAGE_SOURCES >> source & 1 && slot != SLOT_NONE)
			slots[slot] = usage[slot] - result->origin.usage[slot];
	}
	if (!row || rows_name_task(&row->task))
		return -ENOMEM;
	row->elapsed_ns = snapshot->elapsed_ns;
	row->subtracted_ns = slots[SLOT_PROBE] = probe_ns;
	row->total = event_counts((struct counting){result->events, .missing = missing}, slots);
	row->outside = snapshot_new_counts(snapshot);
	snapshot->overhead =
		(struct overhead){.base_ns = MAX(cpu_ns, row->elapsed_ns), .probes_ns = probe_ns};
	if (!row->total || !row->outside)
		return -ENOMEM;
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const struct event *event = &result->events->events.items[i];
		bool is_cpu_time = event->subtracted & SOURCE_BIT(SOURCE_OFF_CPU);

		if (is_cpu_time && row->total[i].value == COUNT_UNKNOWN)
			row->total[i].value = cpu_ns - MIN(probe_ns, cpu_ns);
		row->outside[i] = row->total[i];
		ARRAY_EACH(region, &snapshot->regions)
			figures_take_away(
				&row->outside[i],
				count_at(region_is_estimated(region) ? nullptr : region->self, i));
	}
	return 0;
}

static int describe(const struct result *result, struct snapshot *snapshot)
{
	struct utsname system = {};

	uname(&system);
	free(snapshot->host);
	free(snapshot->kernel);
	snapshot->host = strdup(system.nodename);
	snapshot->kernel = strdup(system.release);
	snapshot->started_unix_ns = result->origin.started_unix_ns;
	snapshot->elapsed_ns = clock_ns(CLOCK_MONOTONIC_RAW) - result->origin.wall_ns;
	snapshot->regions_probed = snapshot->regions.count;
	return snapshot->host && snapshot->kernel ? read_command(snapshot) : -ENOMEM;
}

int result_take(struct result *result, const struct recorder *live, const struct recorder *own,
		bool counts_open, struct snapshot *snapshot)
{
	CLEANUP(snapshot_free) struct snapshot empty = {};
	CLEANUP(merger_free) struct merger merger = {};
	uint64_t probe_ns = result->probe_ns;
	int status = event_set_describe(result->events, &empty) ?: merger_add(&merger, &empty);

	if (!status && result->retired.snapshots)
		status = merger_add(&merger, &result->retired.sum);
	for (; !status && live; live = live->next) {
		probe_ns += live->probe_ns;
		status = add_thread(&merger, result->events, live,
				    !counts_open  ? OPEN_CALLS_LEFT_OUT
				    : live == own ? OPEN_CALLS_CURRENT
						  : OPEN_CALLS_STALE);
	}
	*snapshot = TAKE_OR(merger.sum, (struct snapshot){});
	return status ?: describe(result, snapshot) ?: add_process(result, own, probe_ns, snapshot);
}

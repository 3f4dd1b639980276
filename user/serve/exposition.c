#include "serve/metrics_writer.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "serve/labels.h"

#include <string.h>

#define FIELD(name) offsetof(struct series_group, name)

/* A figure that every entry of a kind has. */
static const struct entry_family {
	enum record_kind kind;
	enum unit unit;
	size_t field;
	const char *name, *help;
	bool needs_calls;
} ENTRY_FAMILIES[] = {
	{RECORD_REGION, UNIT_COUNT, FIELD(counts.calls), "region_calls_total",
	 "Calls, with an estimate for those that were not observed.", .needs_calls = true},
	{RECORD_REGION, UNIT_COUNT, FIELD(counts.calls_error), "region_calls_error_margin_total",
	 "The sum of each report's error in the calls, at 95%.", .needs_calls = true},
	{RECORD_REGION, UNIT_COUNT, FIELD(counts.observed_calls), "region_observed_calls_total",
	 "Calls that were observed.", .needs_calls = true},
	{RECORD_REGION, UNIT_COUNT, FIELD(counts.abandoned), "region_abandoned_calls_total",
	 "Observed calls that left by exception or longjmp.", .needs_calls = true},
	{RECORD_REGION, UNIT_COUNT, FIELD(counts.long_waits), "region_long_waits_total",
	 "Waits of 10 ms or more that the stacks showed in the region.", .needs_calls = false},
	{RECORD_REGION, UNIT_NS, FIELD(uncertain_ns), "region_uncertain_seconds_total",
	 "Time in which some figure had no estimate, so that its counter is too low.",
	 .needs_calls = false},
	{RECORD_LOSS, UNIT_COUNT, FIELD(counts.calls), "lost_total",
	 "Measurements that were dropped, by reason.", .needs_calls = false},
};

/* A figure for each event. */
static const struct event_family {
	enum record_kind kind;
	bool is_error;
	const char *name, *help;
} EVENT_FAMILIES[] = {
	{RECORD_PROCESS, false, "process_%s_total", "%s of the processes, living and dead."},
	{RECORD_REGION, false, "region_%s_total", "%s within all calls, observed or not."},
	{RECORD_REGION, true, "region_%s_error_margin_total",
	 "The sum of each report's error in %s, at 95%."},
};

static void write_entries(struct metrics_writer *writer, const struct entry_family *family)
{
	metrics_begin_family(writer, family->name, "counter", family->help, nullptr);
	ARRAY_EACH(watch, &writer->watches->all)
		ARRAY_EACH(entry, &watch->counters.entries)
			if (entry->kind == family->kind &&
			    (entry->has_calls || !family->needs_calls))
				metrics_write_count(
					writer,
					(struct series_id){.watch = watch, .labels = entry->labels},
					*(const uint64_t *)((const char *)entry + family->field),
					family->unit);
}

/* NULL if the target does not count that event now. */
static const struct event_column *find_column(const struct target_counters *counters,
					      const char *metric)
{
	ARRAY_EACH(column, &counters->columns)
		if (counters_has_event(counters, column) && strcmp(column->metric, metric) == 0)
			return column;
	return nullptr;
}

static void write_cells(struct metrics_writer *writer, const struct event_family *family,
			const struct watch *watch, const struct event_column *column)
{
	size_t index = column - watch->counters.columns.items;

	ARRAY_EACH(entry, &watch->counters.entries) {
		const struct event_cell *cell =
			index < entry->cells.count ? &entry->cells.items[index] : nullptr;

		if (entry->kind == family->kind && cell && cell->is_known)
			metrics_write_count(
				writer, (struct series_id){.watch = watch, .labels = entry->labels},
				family->is_error ? cell->counts.error : cell->counts.value,
				column->facts.unit);
	}
}

/* Prometheus needs a family's samples adjacent, so the first target with the event writes all. */
static void write_event(struct metrics_writer *writer, const struct watch *first,
			const struct event_column *event)
{
	for (const struct watch *watch = writer->watches->all.items; watch < first; watch++)
		if (find_column(&watch->counters, event->metric))
			return;
	for (size_t i = 0; i < LENGTH(EVENT_FAMILIES); i++) {
		metrics_begin_family(writer, EVENT_FAMILIES[i].name, "counter",
				     EVENT_FAMILIES[i].help, event);
		ARRAY_EACH(watch, &writer->watches->all) {
			const struct event_column *column =
				find_column(&watch->counters, event->metric);

			if (column)
				write_cells(writer, &EVENT_FAMILIES[i], watch, column);
		}
	}
}

struct bounds {
	char labels[DURATION_BUCKETS][32];
};

static void write_histogram(struct metrics_writer *writer, const struct bounds *bounds,
			    const struct watch *watch, const struct series_group *entry)
{
	uint64_t calls = 0;

	for (size_t i = 0; i < DURATION_BUCKETS; i++) {
		calls += entry->counts.durations[i];
		metrics_write_count(
			writer,
			(struct series_id){watch, entry->labels, bounds->labels[i], "_bucket"},
			calls, UNIT_COUNT);
	}
	metrics_write_count(writer, (struct series_id){watch, entry->labels, nullptr, "_sum"},
			    entry->counts.duration_ns, UNIT_NS);
	metrics_write_count(writer, (struct series_id){watch, entry->labels, nullptr, "_count"},
			    calls, UNIT_COUNT);
}

static void write_durations(struct metrics_writer *writer)
{
	struct bounds bounds = {.labels[DURATION_BUCKETS - 1] = ",le=\"+Inf\""};

	for (size_t i = 0; i < DURATION_BUCKETS - 1; i++)
		snprintf(bounds.labels[i], sizeof(bounds.labels[i]), ",le=\"%.12g\"",
			 (double)(UINT64_C(1) << (DURATION_FIRST_BIT + i)) / (double)NS_PER_S);
	metrics_begin_family(
		writer, "region_duration_seconds", "histogram",
		"Wall time of each outermost call that returned. An observed call stands for those that were not.",
		nullptr);
	ARRAY_EACH(watch, &writer->watches->all)
		ARRAY_EACH(entry, &watch->counters.entries)
			if (entry->kind == RECORD_REGION && entry->has_calls)
				write_histogram(writer, &bounds, watch, entry);
}

static void write_counters(struct metrics_writer *writer)
{
	for (size_t i = 0; i < LENGTH(ENTRY_FAMILIES); i++)
		write_entries(writer, &ENTRY_FAMILIES[i]);
	ARRAY_EACH(watch, &writer->watches->all)
		ARRAY_EACH(column, &watch->counters.columns)
			if (counters_has_event(&watch->counters, column))
				write_event(writer, watch, column);
	write_durations(writer);
}

int exposition_write(FILE *to, const struct watches *watches, bool is_current, uint64_t now_ns)
{
	AUTO_FREE char **targets = calloc(watches->all.count + 1, sizeof(*targets));
	struct metrics_writer writer = {.to = to, .watches = watches, .targets = targets};
	int status = targets ? 0 : -ENOMEM;

	for (size_t i = 0; !status && i < watches->all.count; i++) {
		targets[i] = labels_one("target", watches->all.items[i].job.name);
		status = targets[i] ? 0 : -ENOMEM;
	}
	if (!status) {
		write_counters(&writer);
		status = metrics_write_self(&writer, is_current, now_ns);
	}
	for (size_t i = 0; targets && i < watches->all.count; i++)
		free(targets[i]);
	return status ?: ferror(to) ? -ENOMEM : 0;
}

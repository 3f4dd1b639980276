#include "serve/counters.h"

#include "base/cleanup.h"
#include "serve/metric_name.h"

#include <string.h>

static const char OVERFLOW[] = ",overflow=\"true\"";
static const char PAST_CAP[] = ",reason=\"rows past max-series, added to the overflow series\"";
static const char UNKNOWN[] = ",reason=\"figures that were not known\"";

enum {
	REGION_SERIES = 6 + DURATION_BUCKETS + 2, /* besides two for each event */
	NO_COLUMN = -1,
};

/* A report, while it is added. */
struct report_update {
	struct target_counters *counters;
	const struct series_limits *limits;
	uint64_t now_ns;
	ARRAY(int) columns; /* for each of its events */
	size_t available;   /* how many of them are */
	uint64_t past_cap, unknown;
};

/* Of two events that would give one metric, the first stands for both. */
static int add_event(struct report_update *update, const struct record *record)
{
	struct target_counters *counters = update->counters;
	const struct event_record *facts = record_body(record);
	AUTO_FREE char *metric = metric_name_of(record_text(record), facts->unit);
	struct event_column *column = nullptr;

	if (!metric)
		return -ENOMEM;
	ARRAY_EACH(known, &counters->columns)
		column = strcmp(known->metric, metric) == 0 ? known : column;
	if (column && column->report == counters->reports)
		return ARRAY_ADD(&update->columns, NO_COLUMN);
	if (!column) {
		AUTO_FREE char *event = strdup(record_text(record));

		column = event ? ARRAY_PUSH(&counters->columns) : nullptr;
		if (!column)
			return -ENOMEM;
		*column = (struct event_column){.event = TAKE(event), .metric = TAKE(metric)};
	}
	column->facts = *facts;
	column->report = counters->reports;
	update->available += facts->is_available;
	column->uncounted_ns += facts->is_available ? 0 : counters->last.elapsed_ns;
	return ARRAY_ADD(&update->columns, column - counters->columns.items);
}

static size_t series_of(const struct report_update *update, enum record_kind kind)
{
	if (kind == RECORD_REGION)
		return REGION_SERIES + 2 * update->available;
	return kind == RECORD_PROCESS ? update->available : 0;
}

static struct series_group *find(const struct target_counters *counters, enum record_kind kind,
				 const char *labels, size_t length)
{
	size_t index;

	return lookup_find(&counters->indexes[kind], labels, length, &index)
		       ? &counters->entries.items[index]
		       : nullptr;
}

/* Finds or makes the entry, and marks it as active. NULL without memory. */
static struct series_group *touch(struct report_update *update, enum record_kind kind,
				  const char *labels)
{
	struct target_counters *counters = update->counters;
	struct series_group *entry = find(counters, kind, labels, strlen(labels));

	if (!entry) {
		AUTO_FREE char *copy = strdup(labels);

		entry = copy ? ARRAY_PUSH(&counters->entries) : nullptr;
		if (!entry)
			return nullptr;
		*entry = (struct series_group){.kind = kind, .labels = TAKE(copy)};
		counters->series += series_of(update, kind);
		if (lookup_set(&counters->indexes[kind], labels, strlen(labels),
			       counters->entries.count - 1))
			return nullptr;
	}
	entry->active_ns = update->now_ns;
	entry->report = counters->reports;
	return entry;
}

static int add_events(struct report_update *update, struct series_group *entry,
		      const struct row_record *row)
{
	while (entry->cells.count < update->counters->columns.count)
		if (!ARRAY_PUSH(&entry->cells))
			return -ENOMEM;
	for (size_t i = 0; i < update->columns.count; i++) {
		int column = update->columns.items[i];
		struct event_cell *cell;

		if (column == NO_COLUMN)
			continue;
		cell = &entry->cells.items[column];
		if (!update->counters->columns.items[column].facts.is_available ||
		    row->events[i].value == COUNT_UNKNOWN) {
			update->unknown += cell->is_known;
			continue;
		}
		cell->counts.value += row->events[i].value;
		cell->counts.error += row->events[i].error;
		cell->is_known = true;
	}
	return 0;
}

static void add_counts(struct row_counts *sum, const struct row_counts *added)
{
	sum->calls += added->calls;
	sum->calls_error += added->calls_error;
	sum->observed_calls += added->observed_calls;
	sum->long_waits += added->long_waits;
	sum->abandoned += added->abandoned;
	sum->duration_ns += added->duration_ns;
	for (size_t i = 0; i < DURATION_BUCKETS; i++)
		sum->durations[i] += added->durations[i];
}

static int add_row(struct report_update *update, const struct record *record)
{
	struct target_counters *counters = update->counters;
	const struct row_record *row = record_body(record);
	const char *labels = record_text(record);
	size_t series = series_of(update, record->kind);
	uint64_t unknown = update->unknown;
	bool overflows = series && counters->series + series > update->limits->most &&
			 !find(counters, record->kind, labels, strlen(labels));
	struct series_group *entry = touch(update, record->kind, overflows ? OVERFLOW : labels);

	if (!entry)
		return -ENOMEM;
	update->past_cap += overflows;
	entry->task_labels_length = overflows ? strlen(OVERFLOW) : row->task_labels_length;
	entry->has_key = row->has_key;
	entry->has_calls |= row->has_calls;
	add_counts(&entry->counts, &row->counts);
	if (record->kind == RECORD_LOSS)
		counters->lost += row->counts.calls;
	if (series && add_events(update, entry, row))
		return -ENOMEM;
	/* A counter that has missed this row's figure is too low from now on. */
	if ((row->is_uncertain || update->unknown > unknown ||
	     entry->has_calls != row->has_calls) &&
	    entry->uncertain_report != counters->reports) {
		entry->uncertain_report = counters->reports;
		entry->uncertain_ns += counters->last.elapsed_ns;
	}
	return 0;
}

static int add_loss(struct report_update *update, const char *labels, uint64_t count)
{
	struct series_group *entry = count ? touch(update, RECORD_LOSS, labels) : nullptr;

	if (entry)
		entry->counts.calls += count;
	update->counters->lost += count;
	return count && !entry ? -ENOMEM : 0;
}

/*
 * rate() misses what a series counts before its first sample. So a region that is seldom called
 * stays for as long as its process does.
 */
static void keep_quiet_regions(struct target_counters *counters)
{
	ARRAY_EACH(entry, &counters->entries) {
		const struct series_group *process;

		if (entry->kind != RECORD_REGION || entry->has_key ||
		    entry->report < counters->first_report)
			continue;
		process = find(counters, RECORD_PROCESS, entry->labels, entry->task_labels_length);
		if (process && process->active_ns > entry->active_ns)
			entry->active_ns = process->active_ns;
	}
}

static bool has_expired(const struct report_update *update, const struct series_group *entry)
{
	if (entry->kind == RECORD_REFUSAL)
		return entry->report != update->counters->reports;
	return entry->kind != RECORD_LOSS &&
	       update->now_ns - entry->active_ns > update->limits->idle_ns;
}

static void free_entry(struct series_group *entry)
{
	free(entry->labels);
	ARRAY_FREE(&entry->cells);
}

static void expire(struct report_update *update)
{
	struct target_counters *counters = update->counters;
	size_t kept = 0;

	keep_quiet_regions(counters);
	counters->series = 0;
	ARRAY_EACH(entry, &counters->entries) {
		struct lookup *index = &counters->indexes[entry->kind];

		if (has_expired(update, entry)) {
			lookup_remove(index, entry->labels, strlen(entry->labels));
			free_entry(entry);
			continue;
		}
		if (entry != &counters->entries.items[kept])
			lookup_set(index, entry->labels, strlen(entry->labels), kept);
		counters->series += series_of(update, entry->kind);
		counters->entries.items[kept++] = *entry;
	}
	counters->entries.count = kept;
}

int counters_add(struct target_counters *counters, const struct record *first,
		 const struct record *summary, const struct series_limits *limits, uint64_t now_ns)
{
	struct report_update update = {.counters = counters, .limits = limits, .now_ns = now_ns};
	int status = 0;

	counters->reports++;
	counters->last = *(const struct summary_record *)record_body(summary);
	counters->overhead.base_ns += counters->last.overhead.base_ns;
	counters->overhead.probes_ns += counters->last.overhead.probes_ns;
	counters->overhead.hooks_ns += counters->last.overhead.hooks_ns;
	counters->overhead.tool_ns += counters->last.overhead.tool_ns;
	for (const struct record *next = first; !status && next != summary;
	     next = record_next(next))
		status = (next->kind == RECORD_EVENT ? add_event : add_row)(&update, next);
	status = status ?: add_loss(&update, PAST_CAP, update.past_cap);
	status = status ?: add_loss(&update, UNKNOWN, update.unknown);
	expire(&update);
	ARRAY_FREE(&update.columns);
	return status;
}

void counters_note_change(struct target_counters *counters)
{
	counters->first_report = counters->reports + 1;
}

void counters_free(struct target_counters *counters)
{
	ARRAY_EACH(column, &counters->columns) {
		free(column->event);
		free(column->metric);
	}
	ARRAY_EACH(entry, &counters->entries)
		free_entry(entry);
	ARRAY_FREE(&counters->columns);
	ARRAY_FREE(&counters->entries);
	for (size_t kind = 0; kind < LENGTH(counters->indexes); kind++)
		lookup_free(&counters->indexes[kind]);
}

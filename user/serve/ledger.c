#include "serve/ledger.h"

#include "base/cleanup.h"
#include "serve/metric_name.h"

#include <string.h>

static const char OVERFLOW[] = ",overflow=\"true\"";
static const char PAST_CAP[] = ",reason=\"rows past max-series, added to the overflow series\"";
static const char UNKNOWN[] = ",reason=\"figures that were not known\"";

enum {
	REGION_SERIES = 4 + DURATION_BUCKETS + 2, /* besides two for each event */
	NO_COLUMN = -1,
};

/* A report, while it is added. */
struct posting {
	struct ledger *ledger;
	const struct series_limits *limits;
	uint64_t now_ns;
	ARRAY(int) columns; /* for each of its events */
	size_t available;   /* how many of them are */
	uint64_t past_cap, unknown;
};

/* Of two events that would give one metric, the first stands for both. */
static int add_event(struct posting *posting, const struct record *record)
{
	struct ledger *ledger = posting->ledger;
	const struct event_record *facts = record_body(record);
	AUTO_FREE char *metric = metric_name_of(record_text(record), facts->unit);
	struct column *column = nullptr;

	if (!metric)
		return -ENOMEM;
	ARRAY_EACH(known, &ledger->columns)
		column = strcmp(known->metric, metric) == 0 ? known : column;
	if (column && column->report == ledger->reports)
		return ARRAY_ADD(&posting->columns, NO_COLUMN);
	if (!column) {
		AUTO_FREE char *event = strdup(record_text(record));

		column = event ? ARRAY_PUSH(&ledger->columns) : nullptr;
		if (!column)
			return -ENOMEM;
		*column = (struct column){.event = TAKE(event), .metric = TAKE(metric)};
	}
	column->facts = *facts;
	column->report = ledger->reports;
	posting->available += facts->is_available;
	return ARRAY_ADD(&posting->columns,
			 facts->is_available ? column - ledger->columns.items : NO_COLUMN);
}

static size_t series_of(const struct posting *posting, enum record_kind kind)
{
	if (kind == RECORD_REGION)
		return REGION_SERIES + 2 * posting->available;
	return kind == RECORD_PROCESS ? posting->available : 0;
}

static struct entry *find(const struct ledger *ledger, enum record_kind kind, const char *labels,
			  size_t length)
{
	size_t index;

	return lookup_find(&ledger->indexes[kind], labels, length, &index)
		       ? &ledger->entries.items[index]
		       : nullptr;
}

/* Finds or makes the entry, and marks it as active. NULL without memory. */
static struct entry *touch(struct posting *posting, enum record_kind kind, const char *labels)
{
	struct ledger *ledger = posting->ledger;
	struct entry *entry = find(ledger, kind, labels, strlen(labels));

	if (!entry) {
		AUTO_FREE char *copy = strdup(labels);

		entry = copy ? ARRAY_PUSH(&ledger->entries) : nullptr;
		if (!entry)
			return nullptr;
		*entry = (struct entry){.kind = kind, .labels = TAKE(copy)};
		ledger->series += series_of(posting, kind);
		if (lookup_set(&ledger->indexes[kind], labels, strlen(labels),
			       ledger->entries.count - 1))
			return nullptr;
	}
	entry->active_ns = posting->now_ns;
	entry->report = ledger->reports;
	return entry;
}

static int add_events(struct posting *posting, struct entry *entry, const struct row_record *row)
{
	while (entry->cells.count < posting->ledger->columns.count)
		if (!ARRAY_PUSH(&entry->cells))
			return -ENOMEM;
	for (size_t i = 0; i < posting->columns.count; i++) {
		struct cell *cell;

		if (posting->columns.items[i] == NO_COLUMN)
			continue;
		cell = &entry->cells.items[posting->columns.items[i]];
		if (row->events[i].estimated == COUNT_UNKNOWN) {
			posting->unknown += cell->is_known;
			continue;
		}
		cell->counts.observed += row->events[i].observed;
		cell->counts.estimated += row->events[i].estimated;
		cell->is_known = true;
	}
	return 0;
}

static void add_counts(struct row_counts *sum, const struct row_counts *added)
{
	sum->calls += added->calls;
	sum->estimated_calls += added->estimated_calls;
	sum->abandoned += added->abandoned;
	sum->duration_ns += added->duration_ns;
	for (size_t i = 0; i < DURATION_BUCKETS; i++)
		sum->durations[i] += added->durations[i];
}

static int add_row(struct posting *posting, const struct record *record)
{
	struct ledger *ledger = posting->ledger;
	const struct row_record *row = record_body(record);
	const char *labels = record_text(record);
	size_t series = series_of(posting, record->kind);
	bool overflows = series && ledger->series + series > posting->limits->most &&
			 !find(ledger, record->kind, labels, strlen(labels));
	struct entry *entry = touch(posting, record->kind, overflows ? OVERFLOW : labels);

	if (!entry)
		return -ENOMEM;
	posting->past_cap += overflows;
	entry->task_labels_length = overflows ? strlen(OVERFLOW) : row->task_labels_length;
	entry->has_key = row->has_key;
	add_counts(&entry->counts, &row->counts);
	if (record->kind == RECORD_LOSS)
		ledger->lost += row->counts.calls;
	if (row->is_uncertain && entry->uncertain_report != ledger->reports) {
		entry->uncertain_report = ledger->reports;
		entry->uncertain_ns += ledger->last.elapsed_ns;
	}
	return series ? add_events(posting, entry, row) : 0;
}

static int add_loss(struct posting *posting, const char *labels, uint64_t count)
{
	struct entry *entry = count ? touch(posting, RECORD_LOSS, labels) : nullptr;

	if (entry)
		entry->counts.calls += count;
	posting->ledger->lost += count;
	return count && !entry ? -ENOMEM : 0;
}

/*
 * rate() misses what a series counts before its first sample. So a region that is seldom called
 * stays for as long as its process does.
 */
static void keep_quiet_regions(struct ledger *ledger)
{
	ARRAY_EACH(entry, &ledger->entries) {
		const struct entry *process;

		if (entry->kind != RECORD_REGION || entry->has_key ||
		    entry->report < ledger->first_report)
			continue;
		process = find(ledger, RECORD_PROCESS, entry->labels, entry->task_labels_length);
		if (process && process->active_ns > entry->active_ns)
			entry->active_ns = process->active_ns;
	}
}

static bool has_expired(const struct posting *posting, const struct entry *entry)
{
	if (entry->kind == RECORD_REFUSAL)
		return entry->report != posting->ledger->reports;
	return entry->kind != RECORD_LOSS &&
	       posting->now_ns - entry->active_ns > posting->limits->idle_ns;
}

static void free_entry(struct entry *entry)
{
	free(entry->labels);
	ARRAY_FREE(&entry->cells);
}

static void expire(struct posting *posting)
{
	struct ledger *ledger = posting->ledger;
	size_t kept = 0;

	keep_quiet_regions(ledger);
	ledger->series = 0;
	ARRAY_EACH(entry, &ledger->entries) {
		struct lookup *index = &ledger->indexes[entry->kind];

		if (has_expired(posting, entry)) {
			lookup_remove(index, entry->labels, strlen(entry->labels));
			free_entry(entry);
			continue;
		}
		if (entry != &ledger->entries.items[kept])
			lookup_set(index, entry->labels, strlen(entry->labels), kept);
		ledger->series += series_of(posting, entry->kind);
		ledger->entries.items[kept++] = *entry;
	}
	ledger->entries.count = kept;
}

int ledger_add(struct ledger *ledger, const struct record *first, const struct record *summary,
	       const struct series_limits *limits, uint64_t now_ns)
{
	struct posting posting = {.ledger = ledger, .limits = limits, .now_ns = now_ns};
	int status = 0;

	ledger->reports++;
	ledger->last = *(const struct summary_record *)record_body(summary);
	ledger->overhead.base_ns += ledger->last.overhead.base_ns;
	ledger->overhead.probes_ns += ledger->last.overhead.probes_ns;
	ledger->overhead.hooks_ns += ledger->last.overhead.hooks_ns;
	ledger->overhead.tool_ns += ledger->last.overhead.tool_ns;
	for (const struct record *next = first; !status && next != summary;
	     next = record_next(next))
		status = (next->kind == RECORD_EVENT ? add_event : add_row)(&posting, next);
	status = status ?: add_loss(&posting, PAST_CAP, posting.past_cap);
	status = status ?: add_loss(&posting, UNKNOWN, posting.unknown);
	expire(&posting);
	ARRAY_FREE(&posting.columns);
	return status;
}

void ledger_note_change(struct ledger *ledger)
{
	ledger->first_report = ledger->reports + 1;
}

void ledger_free(struct ledger *ledger)
{
	ARRAY_EACH(column, &ledger->columns) {
		free(column->event);
		free(column->metric);
	}
	ARRAY_EACH(entry, &ledger->entries)
		free_entry(entry);
	ARRAY_FREE(&ledger->columns);
	ARRAY_FREE(&ledger->entries);
	for (size_t kind = 0; kind < LENGTH(ledger->indexes); kind++)
		lookup_free(&ledger->indexes[kind]);
}

#include "serve/page.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "serve/labels.h"

#include <string.h>

#define FIELD(name) offsetof(struct entry, name)

/* A figure that every entry of a kind has. */
static const struct entry_family {
	enum record_kind kind;
	enum unit unit;
	size_t field;
	const char *name, *help;
} ENTRY_FAMILIES[] = {
	{RECORD_REGION, UNIT_COUNT, FIELD(counts.calls), "region_calls_total",
	 "Calls that were observed."},
	{RECORD_REGION, UNIT_COUNT, FIELD(counts.estimated_calls), "region_estimated_calls_total",
	 "Calls, with an estimate for those that the overhead budget left out."},
	{RECORD_REGION, UNIT_COUNT, FIELD(counts.abandoned), "region_abandoned_calls_total",
	 "Observed calls that left by exception or longjmp."},
	{RECORD_REGION, UNIT_NS, FIELD(uncertain_ns), "region_uncertain_seconds_total",
	 "Time in which calls were missed, and the estimates may be more than 15% off."},
	{RECORD_LOSS, UNIT_COUNT, FIELD(counts.calls), "lost_total",
	 "Measurements that were dropped, by reason."},
};

/* A figure for each event. */
static const struct event_family {
	enum record_kind kind;
	bool is_estimate;
	const char *name, *help;
} EVENT_FAMILIES[] = {
	{RECORD_PROCESS, false, "process_%s_total", "%s of the processes, living and dead."},
	{RECORD_REGION, false, "region_%s_total", "%s within the calls that were observed."},
	{RECORD_REGION, true, "region_estimated_%s_total",
	 "%s within all calls, with an estimate for those that the overhead budget left out."},
};

static void write_entries(struct page *page, const struct entry_family *family)
{
	page_begin(page, family->name, "counter", family->help, nullptr);
	ARRAY_EACH(watch, &page->watches->all)
		ARRAY_EACH(entry, &watch->ledger.entries)
			if (entry->kind == family->kind)
				page_count(page,
					   (struct series){.watch = watch, .labels = entry->labels},
					   *(const uint64_t *)((const char *)entry + family->field),
					   family->unit);
}

/* NULL if the ledger does not count that event now. */
static const struct column *find_column(const struct ledger *ledger, const char *metric)
{
	ARRAY_EACH(column, &ledger->columns)
		if (ledger_counts(ledger, column) && strcmp(column->metric, metric) == 0)
			return column;
	return nullptr;
}

static void write_cells(struct page *page, const struct event_family *family,
			const struct watch *watch, const struct column *column)
{
	size_t index = column - watch->ledger.columns.items;

	ARRAY_EACH(entry, &watch->ledger.entries) {
		const struct cell *cell =
			index < entry->cells.count ? &entry->cells.items[index] : nullptr;

		if (entry->kind == family->kind && cell && cell->is_known)
			page_count(page, (struct series){.watch = watch, .labels = entry->labels},
				   family->is_estimate ? cell->counts.estimated
						       : cell->counts.observed,
				   column->facts.unit);
	}
}

/* A family's samples must stand together, so the first target with the event writes all. */
static void write_event(struct page *page, const struct watch *first, const struct column *event)
{
	for (const struct watch *watch = page->watches->all.items; watch < first; watch++)
		if (find_column(&watch->ledger, event->metric))
			return;
	for (size_t i = 0; i < LENGTH(EVENT_FAMILIES); i++) {
		page_begin(page, EVENT_FAMILIES[i].name, "counter", EVENT_FAMILIES[i].help, event);
		ARRAY_EACH(watch, &page->watches->all) {
			const struct column *column = find_column(&watch->ledger, event->metric);

			if (column)
				write_cells(page, &EVENT_FAMILIES[i], watch, column);
		}
	}
}

struct bounds {
	char labels[DURATION_BUCKETS][32];
};

static void write_histogram(struct page *page, const struct bounds *bounds,
			    const struct watch *watch, const struct entry *entry)
{
	uint64_t calls = 0;

	for (size_t i = 0; i < DURATION_BUCKETS; i++) {
		calls += entry->counts.durations[i];
		page_count(page,
			   (struct series){watch, entry->labels, bounds->labels[i], "_bucket"},
			   calls, UNIT_COUNT);
	}
	page_count(page, (struct series){watch, entry->labels, nullptr, "_sum"},
		   entry->counts.duration_ns, UNIT_NS);
	page_count(page, (struct series){watch, entry->labels, nullptr, "_count"}, calls,
		   UNIT_COUNT);
}

static void write_durations(struct page *page)
{
	struct bounds bounds = {.labels[DURATION_BUCKETS - 1] = ",le=\"+Inf\""};

	for (size_t i = 0; i < DURATION_BUCKETS - 1; i++)
		snprintf(bounds.labels[i], sizeof(bounds.labels[i]), ",le=\"%.12g\"",
			 (double)(UINT64_C(1) << (DURATION_FIRST_BIT + i)) / (double)NS_PER_S);
	page_begin(page, "region_duration_seconds", "histogram",
		   "Wall time of each observed outermost call that returned.", nullptr);
	ARRAY_EACH(watch, &page->watches->all)
		ARRAY_EACH(entry, &watch->ledger.entries)
			if (entry->kind == RECORD_REGION)
				write_histogram(page, &bounds, watch, entry);
}

static void write_counters(struct page *page)
{
	for (size_t i = 0; i < LENGTH(ENTRY_FAMILIES); i++)
		write_entries(page, &ENTRY_FAMILIES[i]);
	ARRAY_EACH(watch, &page->watches->all)
		ARRAY_EACH(column, &watch->ledger.columns)
			if (ledger_counts(&watch->ledger, column))
				write_event(page, watch, column);
	write_durations(page);
}

int exposition_write(FILE *to, const struct watches *watches, bool is_current, uint64_t now_ns)
{
	AUTO_FREE char **targets = calloc(watches->all.count + 1, sizeof(*targets));
	struct page page = {.to = to, .watches = watches, .targets = targets};
	int status = targets ? 0 : -ENOMEM;

	for (size_t i = 0; !status && i < watches->all.count; i++) {
		targets[i] = labels_one("target", watches->all.items[i].job.name);
		status = targets[i] ? 0 : -ENOMEM;
	}
	if (!status) {
		write_counters(&page);
		status = page_write_self(&page, is_current, now_ns);
	}
	for (size_t i = 0; targets && i < watches->all.count; i++)
		free(targets[i]);
	return status ?: ferror(to) ? -ENOMEM : 0;
}

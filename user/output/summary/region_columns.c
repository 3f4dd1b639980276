#include "output/summary/region_columns.h"

#include "base/cleanup.h"
#include "model/latency.h"

#include <math.h>
#include <string.h>

struct region_rows {
	struct summary *summary;
	const struct call_node *items;
	size_t count;
};

enum call_outcome {
	OUTCOME_RECURSIVE,
	OUTCOME_ABANDONED,
	OUTCOME_OPEN,
	OUTCOME_UNTIMED,
	OUTCOME_UNMATCHED,
};

static uint64_t count_of_outcome(const struct region_row *row, enum call_outcome outcome)
{
	uint64_t outermost = row->completed + row->abandoned + row->open + row->untimed;
	const uint64_t counts[] = {
		[OUTCOME_RECURSIVE] = row->calls > outermost ? row->calls - outermost : 0,
		[OUTCOME_ABANDONED] = row->abandoned,
		[OUTCOME_OPEN] = row->open,
		[OUTCOME_UNTIMED] = row->untimed,
		[OUTCOME_UNMATCHED] = row->unmatched_ends,
	};

	return counts[outcome];
}

/* These are never scaled, so where calls were missed they are lower bounds. */
static void add_outcome(const struct region_rows *rows, const char *title,
			enum call_outcome outcome)
{
	struct document *document = rows->summary->document;
	bool any = false;

	ARRAY_EACH(node, rows)
		any |= count_of_outcome(node->row, outcome) != 0;
	if (!any)
		return;
	rows->summary->has_recursion |= outcome == OUTCOME_RECURSIVE;
	document_column(document, nullptr, title);
	ARRAY_EACH(node, rows) {
		struct figure figure = {.value = (double)count_of_outcome(node->row, outcome),
					.at_least = region_coverage(node->row) != 1};

		document_cell(document, figure.value,
			      figure.at_least && !figure.value ? "-" : units_exact(figure).text);
	}
}

static bool is_partial(const struct region_rows *rows)
{
	ARRAY_EACH(node, rows)
		if (region_is_estimated(node->row))
			return true;
	return false;
}

static void add_calls(const struct region_rows *rows)
{
	struct document *document = rows->summary->document;

	document_column(document, nullptr, "calls");
	ARRAY_EACH(node, rows) {
		struct figure calls = region_calls(node->row);

		document_cell(document, calls.value, units_exact(calls).text);
	}
	if (!is_partial(rows))
		return;
	document_column(document, nullptr, "coverage");
	ARRAY_EACH(node, rows) {
		struct figure coverage = region_shown_coverage(node->row);

		document_cell(document, coverage.value, units_percent(coverage).text);
	}
}

/* An unknown `self` gets a column only under the first event. */
static bool needs_self(const struct region_rows *rows, size_t event)
{
	ARRAY_EACH(node, rows) {
		const struct best_figures best = region_best(node->row);
		uint64_t self = count_at(best.self, event).value;

		if (self != count_at(best.total, event).value &&
		    (self != COUNT_UNKNOWN || event == summary_event(rows->summary, 0)))
			return true;
	}
	return false;
}

static void add_latency(const struct region_rows *rows, const char *title, double share)
{
	document_column(rows->summary->document, "latency", title);
	ARRAY_EACH(node, rows) {
		struct figure latency = region_quantile(node->row, share);
		bool applies = !isnan(latency.value) || node->row->latency.buckets.count;

		rows->summary->has_thin_percentiles |= applies && isnan(latency.value);
		if (applies)
			summary_amount(rows->summary, latency, 0);
		else
			document_cell(rows->summary->document, NAN, "-");
	}
}

static void add_event(const struct region_rows *rows, size_t event)
{
	struct summary *summary = rows->summary;
	const char *name = summary->snapshot->events.items[event].name;
	bool is_narrow = summary_narrow_column(summary, event);

	if (!is_narrow)
		document_column(summary->document, name, "total");
	ARRAY_EACH(node, rows)
		summary_amount(summary, region_total(node->row, event), event);
	if (is_narrow)
		return;
	if (needs_self(rows, event)) {
		document_column(summary->document, name, "self");
		ARRAY_EACH(node, rows)
			summary_amount(summary, region_self(node->row, event), event);
	}
	document_column(summary->document, name, "/call");
	ARRAY_EACH(node, rows) {
		if (region_has_mean(node->row))
			summary_amount(summary, region_per_call(node->row, event), event);
		else
			document_cell(summary->document, NAN, "-");
	}
	if (event)
		return;
	add_latency(rows, "p50", 0.5);
	add_latency(rows, "p99", 0.99);
	add_latency(rows, "max", 1);
}

static bool have_equal_values(const struct region_rows *rows, size_t a, size_t b)
{
	ARRAY_EACH(node, rows) {
		const struct best_figures best = region_best(node->row);

		if (count_at(best.total, a).value != count_at(best.total, b).value ||
		    count_at(best.self, a).value != count_at(best.self, b).value)
			return false;
	}
	return true;
}

/* Whether one name is the other, with or without a modifier. */
static bool is_named(const char *name, const char *bare)
{
	return strncmp(name, bare, strlen(bare)) == 0 && strchr(":", name[strlen(bare)]);
}

static bool is_part_of(const char *part, const char *whole)
{
	static const char *const PARTS[][2] = {
		{"minor-faults", "page-faults"},
		{"major-faults", "page-faults"},
		{"voluntary-switches", "context-switches"},
		{"involuntary-switches", "context-switches"},
	};

	for (size_t i = 0; i < LENGTH(PARTS); i++)
		if (is_named(part, PARTS[i][0]) && is_named(whole, PARTS[i][1]))
			return true;
	return is_named(part, whole);
}

/* Two times are not equal to the ns by chance, but two small counts often are. */
static bool may_repeat(const struct event_info *a, const struct event_info *b)
{
	return a->unit == b->unit &&
	       (a->unit == UNIT_NS || is_part_of(a->name, b->name) || is_part_of(b->name, a->name));
}

/* The event whose columns a default event would only repeat, as page-faults:u often does. */
static const struct event_info *equal_event(const struct region_rows *rows, size_t event)
{
	const struct event_info *events = rows->summary->snapshot->events.items;

	for (size_t other = 0; other < event && !summary_wants(rows->summary, event); other++)
		if (may_repeat(&events[other], &events[event]) &&
		    have_equal_values(rows, other, event))
			return &events[other];
	return nullptr;
}

static void say_equal_events(const struct region_rows *rows, const struct column_stats *stats)
{
	struct summary *summary = rows->summary;
	bool any = false;

	for (size_t event = 0; event < summary->snapshot->events.count; event++) {
		const struct event_info *equal = equal_event(rows, event);

		if (!equal || !summary_shows(summary, event, &stats[event]))
			continue;
		if (!any)
			document_add(summary->document, BLOCK_LINE, "In every row: ");
		document_extend(summary->document, "%s%s = %s", any ? ", " : "",
				summary->snapshot->events.items[event].name, equal->name);
		any = true;
	}
}

void summary_region_columns(struct summary *summary, const struct call_node *nodes, size_t count,
			    enum detail detail)
{
	size_t events = summary->snapshot->events.count;
	AUTO_FREE struct column_stats *stats = calloc(events, sizeof(*stats));
	const struct region_rows rows = {summary, nodes, count};

	if (!stats) {
		summary->document->failed = true;
		return;
	}
	add_calls(&rows);
	add_outcome(&rows, "recursive", OUTCOME_RECURSIVE);
	add_outcome(&rows, "abandoned", OUTCOME_ABANDONED);
	add_outcome(&rows, "open", OUTCOME_OPEN);
	add_outcome(&rows, "untimed", OUTCOME_UNTIMED);
	add_outcome(&rows, "unmatched", OUTCOME_UNMATCHED);
	for (size_t nth = 0; nth < events; nth++) {
		size_t event = summary_event(summary, nth);

		ARRAY_EACH(node, &rows) {
			const struct best_figures best = region_best(node->row);
			struct count total = count_at(best.total, event);

			column_stats_add(&stats[event], total.value == COUNT_UNKNOWN
								? count_at(best.self, event)
								: total);
		}
		if (summary_shows(summary, event, &stats[event]) &&
		    (detail == DETAIL_BRIEF ? summary_wants(summary, event)
					    : !equal_event(&rows, event)))
			add_event(&rows, event);
	}
	ARRAY_EACH(ratio, &summary->ratios.list) {
		document_column(summary->document, nullptr, ratio->name);
		ARRAY_EACH(node, &rows)
			summary_ratio(summary, ratio, ratio_of_region(ratio, node->row));
	}
	if (detail != DETAIL_EXPLAINED)
		return;
	summary_say_omitted(summary, stats, is_partial(&rows));
	say_equal_events(&rows, stats);
}

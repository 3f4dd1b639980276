#include "output/diff/changes.h"

#include "output/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
	FEW_ROWS = 25,
	MANY_ROWS = 500
};

struct change_line {
	const struct compared *row;
	const struct change *change;
};

struct lines {
	ARRAY(struct change_line) list;
};

/* Whether an earlier event has the same values, as minor-faults and page-faults:u often do. */
static bool repeats_an_event(const struct compared *row, const struct change *change)
{
	for (const struct change *other = row->changes.items; other < change; other++)
		if (other->is_event && other->unit == change->unit &&
		    other->before.value == change->before.value &&
		    other->after.value == change->after.value)
			return true;
	return false;
}

static bool is_worth_a_line(const struct compared *row, const struct change *change)
{
	if (change->limit || !strcmp(change->measure, "calls") ||
	    !strcmp(change->measure, "wall-time"))
		return true;
	return change->share != 0 && change->significance != SIGNIFICANCE_NOISE &&
	       !(isnan(change->before.value) && isnan(change->after.value)) &&
	       !repeats_an_event(row, change);
}

static struct short_text share_text(const struct change *change)
{
	struct short_text worded = {"?"};

	if (isinf(change->share))
		return (struct short_text){"from 0"};
	if (!isnan(change->share))
		snprintf(worded.text, sizeof(worded.text), "%s%s%.32s",
			 change->before.estimated || change->after.estimated ? "~" : "",
			 change->share > 0   ? "+"
			 : change->share < 0 ? "-"
					     : "",
			 units_percent((struct figure){.value = fabs(change->share)}).text);
	return worded;
}

static struct short_text significance_text(const struct change *change)
{
	static const char *const significances[] = {[SIGNIFICANCE_UNTESTED] = "",
						    [SIGNIFICANCE_NOISE] = "noise",
						    [SIGNIFICANCE_REAL] = "real"};
	struct short_text worded;

	if (change->crossed)
		snprintf(worded.text, sizeof(worded.text), "OVER %g%%", change->limit->share * 100);
	else
		snprintf(worded.text, sizeof(worded.text), "%s",
			 change->share != 0 ? significances[change->significance] : "");
	return worded;
}

static void add_amount(struct document *document, const struct change *change, struct figure figure)
{
	bool whole_calls = !strcmp(change->measure, "calls") && figure.value == floor(figure.value);

	document_cell(document, figure.value,
		      whole_calls ? units_exact(figure).text
				  : units_amount(figure, change->unit).text);
}

static void add_table(struct document *document, const struct lines *lines, bool of_regions)
{
	bool has_significance = false;

	document_table(document);
	if (of_regions) {
		document_label_column(document, "region");
		ARRAY_EACH(line, &lines->list)
			document_label(document, 0, "%s", line->row->name);
	}
	document_label_column(document, "measure");
	ARRAY_EACH(line, &lines->list)
		document_label(document, 0, "%s", line->change->measure);
	document_column(document, nullptr, "before");
	ARRAY_EACH(line, &lines->list)
		add_amount(document, line->change, line->change->before);
	document_column(document, nullptr, "after");
	ARRAY_EACH(line, &lines->list)
		add_amount(document, line->change, line->change->after);
	document_column(document, nullptr, "change");
	ARRAY_EACH(line, &lines->list) {
		document_cell(document, fmin(line->change->share, 1e300),
			      share_text(line->change).text);
		has_significance |= significance_text(line->change).text[0] != '\0';
	}
	if (!has_significance)
		return;
	document_column(document, nullptr, "verdict");
	ARRAY_EACH(line, &lines->list)
		document_cell(document, line->change->crossed,
			      significance_text(line->change).text);
}

/* Rows that crossed a limit are always shown. */
static void add_changes(struct document *document, const struct comparison *comparison,
			bool of_regions, size_t room)
{
	struct lines lines = {};
	size_t shown = 0, hidden = 0;

	ARRAY_EACH(row, &comparison->rows) {
		if (row->presence != PRESENT_IN_BOTH || !row->name == of_regions)
			continue;
		if (shown++ >= room && !row->crossed) {
			hidden++;
			continue;
		}
		ARRAY_EACH(change, &row->changes)
			if (is_worth_a_line(row, change) &&
			    ARRAY_ADD(&lines.list, (struct change_line){row, change}))
				document->failed = true;
	}
	if (lines.list.count) {
		document_add(document, BLOCK_HEADING,
			     of_regions ? "Regions, for each call"
					: "The whole target, for each run");
		add_table(document, &lines, of_regions);
	}
	if (hidden)
		document_add(document, BLOCK_LINE,
			     "Not shown: %zu more region%s. JSON and CSV have every row.", hidden,
			     plural(hidden));
	ARRAY_FREE(&lines.list);
}

static void add_one_sided_regions(struct document *document, const struct comparison *comparison,
				  enum presence presence, size_t room)
{
	const struct runs *side =
		presence == PRESENT_AFTER ? comparison->after : comparison->before;
	size_t count = 0;

	ARRAY_EACH(row, &comparison->rows) {
		const struct region_row *region;

		if (row->presence != presence || count++ >= room)
			continue;
		if (count == 1)
			document_add(document, BLOCK_HEADING, "%s regions",
				     presence == PRESENT_AFTER ? "New" : "Vanished");
		region = run_find(&side->all, row->name);
		document_add(document, BLOCK_ITEM, "%s: %s call%s", row->name,
			     units_exact(region_calls(region)).text,
			     plural(region_best(region).calls.value));
		if (region_has_mean(region) && !comparison_is_simulated(comparison))
			document_extend(document, " of %s",
					units_amount(region_per_call(region, 0), UNIT_NS).text);
	}
	if (count > room)
		document_add(document, BLOCK_ITEM, "and %zu more", count - room);
}

static void add_side(struct document *document, const char *title, const struct runs *runs,
		     const struct runs *other)
{
	const struct snapshot *sum = &runs->all.merger.sum, *theirs = &other->all.merger.sum;
	bool any = false;
	size_t index;

	document_add(document, BLOCK_LINE, "%s: %zu run%s, %s elapsed", title, runs->each.count,
		     plural(runs->each.count), units_ns(sum->elapsed_ns).text);
	if (sum->started_unix_ns)
		document_extend(document, " from %s", units_date(sum->started_unix_ns).text);
	if (sum->host)
		document_extend(document, " on %s", sum->host);
	if (sum->simulated)
		document_add(document, BLOCK_ITEM, "Simulated, not counted: %s", sum->simulated);
	ARRAY_EACH(loss, &sum->lost)
		document_add(document, BLOCK_ITEM, "LOST %" PRIu64 " measurement%s: %s",
			     loss->count, plural(loss->count), loss->reason);
	ARRAY_EACH(event, &sum->events) {
		if (event->reason || (snapshot_find_event(theirs, event->name, &index) &&
				      !theirs->events.items[index].reason))
			continue;
		if (!any)
			document_add(document, BLOCK_ITEM, "Measured only here, so not compared: ");
		document_extend(document, "%s%s", any ? ", " : "", event->name);
		any = true;
	}
}

int changes_build(struct document *document, const struct comparison *comparison, bool expanded)
{
	size_t room = expanded ? MANY_ROWS : FEW_ROWS;

	document_add(document, BLOCK_TITLE, "regionstat diff");
	add_side(document, "Before", comparison->before, comparison->after);
	add_side(document, "After", comparison->after, comparison->before);
	add_changes(document, comparison, true, room);
	add_one_sided_regions(document, comparison, PRESENT_AFTER, room);
	add_one_sided_regions(document, comparison, PRESENT_BEFORE, room);
	add_changes(document, comparison, false, room);
	document_add(
		document, BLOCK_FOOTER,
		"Left out: measures that did not change, changed only by noise, or repeat another.");
	if (!comparison_is_simulated(comparison) &&
	    (comparison->before->each.count < LEAST_REPEATS ||
	     comparison->after->each.count < LEAST_REPEATS))
		document_extend(
			document,
			" A change within the errors is noise; it takes %d runs on each side to test others.",
			LEAST_REPEATS);
	if (comparison->crossed_count)
		document_add(document, BLOCK_LINE, "FAILED: a limit was crossed.");
	else if (comparison->limit_count)
		document_add(document, BLOCK_LINE, "Passed: no limit was crossed.");
	return document->failed ? -ENOMEM : 0;
}

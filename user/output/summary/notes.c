/* What a reader must know to trust the tables: marks, refusals, events that are missing. */
#include "base/cleanup.h"
#include "output/summary/parts.h"

#include <string.h>

enum {
	FEW_REASONS = 8,
	FEW_NAMES = 4
};

static void add_legend(struct summary *summary)
{
	struct document *document = summary->document;

	if (document->has_errors)
		document_add(document, BLOCK_ITEM,
			     PLUS_MINUS
			     " is the error at 95%%, from sampling and from the probes' own cost.");
	if (document->has_estimates)
		document_add(
			document, BLOCK_ITEM,
			"~ is an estimate within 2%%, or one from only the calls or the time that were observed.");
	if (document->has_limits)
		document_add(document, BLOCK_ITEM,
			     "< is an upper limit: the figure is within its error of 0.");
	if (document->has_bounds)
		document_add(document, BLOCK_ITEM,
			     ">= is a lower bound: some calls were not observed.");
	if (document->has_unknowns)
		document_add(document, BLOCK_ITEM, "? could not be measured%s.",
			     summary->has_thin_percentiles
				     ? ", or is a percentile of too few observed calls"
				     : "");
	if (summary->has_recursion)
		document_add(
			document, BLOCK_ITEM,
			"A recursive call is part of its outermost one: /call and latency are for those.");
}

/* Whether the note that suggests a simulation has said that the event is unavailable. */
static bool is_in_advice(const struct snapshot *snapshot, const struct event_info *event)
{
	ARRAY_EACH(note, &snapshot->notes)
		if (strstr(*note, SIMULATE_ADVICE) && strstr(*note, event->name) &&
		    strstr(*note, event->reason))
			return true;
	return false;
}

static void add_events(struct summary *summary)
{
	struct document *document = summary->document;
	bool any = false;

	ARRAY_EACH(event, &summary->snapshot->events) {
		if (event->reason && event->asked && !is_in_advice(summary->snapshot, event))
			document_add(document, BLOCK_ITEM, "%s is unavailable: %s", event->name,
				     event->reason);
		else if (!event->reason && event->counted &&
			 strcmp(event->counted, event->name) != 0)
			document_add(document, BLOCK_ITEM, "%s counted %s", event->name,
				     event->counted);
	}
	ARRAY_EACH(ratio, &summary->ratios.list)
		if (ratio->kind == RATIO_GHZ && !strcmp(ratio->name, "GHz"))
			document_add(
				document, BLOCK_ITEM,
				"GHz is user-mode cycles over all CPU time, so time in the kernel lowers it.");
	ARRAY_EACH(event, &summary->snapshot->events) {
		if (!event->reason || event->asked || is_in_advice(summary->snapshot, event))
			continue;
		if (!any)
			document_add(document, BLOCK_ITEM, "Not available here: ");
		document_extend(document, "%s%s", any ? ", " : "", event->name);
		any = true;
	}
}

struct reason {
	const struct remark *first[FEW_NAMES];
	size_t count;
};

static const char *const REFUSED = "Refused", *const MISSING = "Calls are missing from",
			 *const EXTRA = "Other calls may be counted in";

static const char *heading_of(const struct remark *remark)
{
	return remark->refused ? REFUSED : remark->extra ? EXTRA : MISSING;
}

static void add_reason(struct document *document, const struct reason *reason)
{
	const struct remark *remark = reason->first[0];

	document_add(document, BLOCK_ITEM, "%s ", heading_of(remark));
	for (size_t i = 0; i < reason->count && i < FEW_NAMES; i++)
		document_extend(document, "%s%s", i ? ", " : "", reason->first[i]->name);
	if (reason->count > FEW_NAMES)
		document_extend(document, " and %zu more", reason->count - FEW_NAMES);
	document_extend(document, ": %s", remark->reason);
}

/* Remarks with one reason share a line. */
static void add_remarks(struct summary *summary, const char *heading)
{
	CLEANUP(lookup_free) struct lookup texts = {};
	ARRAY(struct reason) reasons = {};
	size_t shown, rest = 0;

	ARRAY_EACH(remark, &summary->snapshot->remarks) {
		size_t index = reasons.count, length = strlen(remark->reason);
		struct reason *reason;

		if (heading_of(remark) != heading)
			continue;
		if (!lookup_find(&texts, remark->reason, length, &index) &&
		    (lookup_set(&texts, remark->reason, length, index) || !ARRAY_PUSH(&reasons))) {
			summary->document->failed = true;
			ARRAY_FREE(&reasons);
			return;
		}
		reason = &reasons.items[index];
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): what is found was pushed. */
		if (reason->count++ < FEW_NAMES)
			reason->first[reason->count - 1] = remark;
	}
	shown = summary_row_limit(summary, reasons.count, FEW_REASONS);
	ARRAY_EACH(reason, &reasons) {
		if (reason < reasons.items + shown)
			add_reason(summary->document, reason);
		else
			rest += reason->count;
	}
	if (rest)
		document_add(summary->document, BLOCK_ITEM,
			     "%s %zu more regions, for other reasons. JSON lists them all.",
			     heading, rest);
	ARRAY_FREE(&reasons);
}

/* Drops the blocks from `first` on that an earlier interval had. */
static void drop_shown_notes(struct document *document, size_t first, struct lookup *shown_notes)
{
	size_t kept = first, unused;

	for (size_t i = first; i < document->blocks.count; i++) {
		struct block block = document->blocks.items[i];

		if (lookup_find(shown_notes, block.text, strlen(block.text), &unused)) {
			free(block.text);
			continue;
		}
		document->failed |= lookup_set(shown_notes, block.text, strlen(block.text), 0) != 0;
		document->blocks.items[kept++] = block;
	}
	document->blocks.count = kept;
}

void summary_add_notes(struct summary *summary)
{
	struct document *document = summary->document;
	size_t first = document->blocks.count + 1;

	document_add(document, BLOCK_HEADING, "Notes");
	add_legend(summary);
	add_remarks(summary, REFUSED);
	add_remarks(summary, MISSING);
	add_remarks(summary, EXTRA);
	ARRAY_EACH(note, &summary->snapshot->notes) {
		AUTO_FREE char *copy = strdup(*note);
		enum block_kind kind = BLOCK_ITEM;

		/* It is above the profile. */
		if (strcmp(*note, COLLECTED_HEAP) == 0)
			continue;
		/* Further lines of a note are advice to type. */
		document->failed |= !copy;
		for (char *rest = copy, *line; (line = strsep(&rest, "\n")); kind = BLOCK_COMMAND)
			document_add(document, kind, "%s", line + strspn(line, " "));
	}
	add_events(summary);
	if (!document->failed && summary->options->shown_notes)
		drop_shown_notes(document, first, summary->options->shown_notes);
	if (!document->failed && document->blocks.count == first)
		free(document->blocks.items[--document->blocks.count].text);
}

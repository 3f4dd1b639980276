/* Why was that call slow? The slowest calls, and the slowest 1% beside the typical call. */
#include "output/summary/parts.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
	FEW_SLOW_REGIONS = 8,
	FEW_FRAMES = 12,
};

static struct figure mean_of(const struct count *sums, size_t event, uint64_t calls)
{
	return figure_divide(figure_of(count_at(sums, event)),
			     (struct figure){.value = (double)calls});
}

/* The rest of a call that was not observed is missing from its wait. */
static void add_amount(struct summary *summary, const struct slow_call *call, size_t event)
{
	struct figure figure = figure_of(count_at(call->counts, event));

	figure.at_least |= call->is_only_a_wait;
	if (call->is_only_a_wait && !(figure.value > 0))
		document_cell(summary->document, NAN, "-");
	else
		summary_amount(summary, figure, event);
}

static void add_calls(struct summary *summary, const struct slow_region *region, size_t count)
{
	const struct snapshot *snapshot = summary->snapshot;
	const struct slow_call *calls = region->calls.items;
	struct document *document = summary->document;
	bool has_keys = false;

	document_table(document);
	document_label_column(document, "began");
	for (size_t i = 0; i < count; i++) {
		document_label(document, 0, "%s", units_time_of_day(calls[i].began_unix_ns).text);
		has_keys |= calls[i].key.kind != KEY_NONE;
	}
	if (has_keys)
		document_label_column(document, "key");
	for (size_t i = 0; has_keys && i < count; i++)
		summary_key(summary, &calls[i].key);
	document_column(document, nullptr, "pid/tid");
	for (size_t i = 0; i < count; i++) {
		struct short_text thread;

		snprintf(thread.text, sizeof(thread.text), "%d/%d", calls[i].task.pid,
			 calls[i].task.tid);
		document_cell(document, calls[i].task.tid, thread.text);
	}
	for (size_t event = 0; event < snapshot->events.count; event++) {
		struct column_stats stats = {};

		for (size_t i = 0; i < count; i++)
			if (!calls[i].is_only_a_wait ||
			    figure_of(count_at(calls[i].counts, event)).value > 0)
				column_stats_add(&stats, count_at(calls[i].counts, event));
		if (!summary_shows(summary, event, &stats))
			continue;
		document_column(document, nullptr, snapshot->events.items[event].name);
		for (size_t i = 0; i < count; i++)
			add_amount(summary, &calls[i], event);
	}
}

static bool have_one_stack(const struct long_wait *a, const struct long_wait *b)
{
	bool same = a->stack.count == b->stack.count;

	for (size_t i = 0; same && i < a->stack.count; i++)
		same = !strcmp(a->stack.items[i], b->stack.items[i]);
	return same;
}

static void extend_stack(struct summary *summary, const struct long_wait *wait)
{
	size_t shown = summary_row_limit(summary, wait->stack.count, FEW_FRAMES);

	for (size_t i = 0; i < shown; i++)
		document_extend(summary->document, "%s%s", i ? " < " : ", in ",
				wait->stack.items[i]);
	if (shown < wait->stack.count)
		document_extend(summary->document, " < %zu more", wait->stack.count - shown);
}

/* A line for the longest wait of each call that has one. */
static void add_waits(struct summary *summary, const struct slow_region *region, size_t count)
{
	struct document *document = summary->document;
	const struct long_wait *last = nullptr;

	for (size_t i = 0; i < count; i++) {
		const struct slow_call *call = &region->calls.items[i];
		const struct long_wait *wait = &call->wait;

		if (!wait->ns)
			continue;
		document_add(document, BLOCK_ITEM, "At %s, %s %d waited %s",
			     units_time_of_day(wait->began_unix_ns).text,
			     call->task.comm ?: "thread", call->task.tid, units_ns(wait->ns).text);
		if (wait->cause)
			document_extend(document, " (%s)", wait->cause);
		if (last && wait->stack.count && have_one_stack(last, wait))
			document_extend(document, ", in the same place");
		else
			extend_stack(summary, wait);
		last = wait;
	}
}

static bool is_contrasted(const struct summary *summary, const struct slow_region *region,
			  size_t event)
{
	struct column_stats stats = {};

	column_stats_add(&stats, count_at(region->tail, event));
	column_stats_add(&stats, count_at(region->typical, event));
	return summary_shows(summary, event, &stats);
}

static void add_means(struct summary *summary, const struct slow_region *region, bool of_tail)
{
	uint64_t calls = of_tail ? region->tail_calls : region->typical_calls;
	struct short_text title;

	snprintf(title.text, sizeof(title.text), "%s (%" PRIu64 ")",
		 of_tail ? "slowest 1%" : "typical", calls);
	document_column(summary->document, nullptr, title.text);
	for (size_t event = 0; event < summary->snapshot->events.count; event++)
		if (is_contrasted(summary, region, event))
			summary_amount(
				summary,
				mean_of(of_tail ? region->tail : region->typical, event, calls),
				event);
}

static void add_contrast(struct summary *summary, const struct slow_region *region)
{
	const struct snapshot *snapshot = summary->snapshot;
	struct document *document = summary->document;

	document_table(document);
	document_label_column(document, "mean of a call");
	for (size_t event = 0; event < snapshot->events.count; event++)
		if (is_contrasted(summary, region, event))
			document_label(document, 0, "%s", snapshot->events.items[event].name);
	add_means(summary, region, false);
	add_means(summary, region, true);
	document_column(document, nullptr, "times");
	for (size_t event = 0; event < snapshot->events.count; event++) {
		struct figure times =
			figure_divide(mean_of(region->tail, event, region->tail_calls),
				      mean_of(region->typical, event, region->typical_calls));

		if (is_contrasted(summary, region, event))
			document_cell(document, times.value,
				      isnan(times.value) ? "-" : units_real(times).text);
	}
}

void summary_add_slowest(struct summary *summary)
{
	const struct snapshot *snapshot = summary->snapshot;
	size_t shown = summary_row_limit(summary, snapshot->slowest.count, FEW_SLOW_REGIONS);

	for (size_t i = 0; i < shown; i++) {
		const struct slow_region *region = &snapshot->slowest.items[i];
		size_t count = region->calls.count;

		if (region->ranked && region->ranked < count)
			count = region->ranked;
		document_add(summary->document, BLOCK_HEADING, "Slowest calls of %s", region->name);
		if (i)
			document_fold(summary->document);
		if (count)
			add_calls(summary, region, count);
		add_waits(summary, region, count);
		if (region->tail_calls && region->typical_calls)
			add_contrast(summary, region);
	}
	if (shown < snapshot->slowest.count)
		document_add(summary->document, BLOCK_LINE,
			     "Not shown: the slowest calls of %zu more regions. JSON has them.",
			     snapshot->slowest.count - shown);
}

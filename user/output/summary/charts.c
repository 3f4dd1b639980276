/* Charts, for formats that can draw: latency histograms, and rates over time. */
#include "base/clock.h"
#include "model/latency.h"
#include "output/summary/parts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
	MOST_HISTOGRAMS = 48,
	MOST_SERIES = 12,
	MOST_BARS = 120,
};

static void add_histogram(struct document *document, const struct region_row *row)
{
	const struct histogram latency = region_best(row).latency;
	struct histogram_bar bars[MOST_BARS / 2];
	size_t count = histogram_bars(&latency, bars, LENGTH(bars));

	document_add(document, BLOCK_CHART, "%s: p50 %s, p99 %s", row->name,
		     units_amount(region_quantile(row, 0.5), UNIT_NS).text,
		     units_amount(region_quantile(row, 0.99), UNIT_NS).text);
	for (const struct histogram_bar *bar = bars; bar < bars + count; bar++)
		document_bar(document, (double)bar->calls, "%s to %s: %s%" PRIu64 " call%s",
			     units_ns(bar->from_ns).text, units_ns(bar->to_ns).text,
			     region_is_estimated(row) ? "~" : "", bar->calls, plural(bar->calls));
	document_axis(document, units_ns(latency.min_ns).text, units_ns(latency.max_ns).text);
}

static struct short_text rate_text(const struct time_series *series, double per_ns, enum unit unit)
{
	struct figure rate = {.value = per_ns, .estimated = series->estimated};

	if (unit == UNIT_NS)
		return units_percent(rate);
	rate.value *= NS_PER_S;
	return units_amount(rate, unit);
}

/* A bar is the mean rate of as many intervals as it takes to stay within MOST_BARS. */
static void add_series(struct summary *summary, const struct time_series *series, const char *name,
		       const char *what, enum unit unit)
{
	const struct timeline *timeline = summary->options->timeline;
	const struct timeline_point *point = series->points.items,
				    *end = point + series->points.count;
	size_t count = timeline->elapsed_ns.count, step = 1 + (count - 1) / MOST_BARS;
	const char *per = unit == UNIT_NS ? "" : "/s";
	uint64_t now_ns = 0;
	double peak = 0;

	document_add(summary->document, BLOCK_CHART, "%s%s", name, what);
	for (size_t first = 0; first < count; first += step) {
		uint64_t began_ns = now_ns;
		double rate = 0;

		for (size_t i = first; i < first + step && i < count; i++)
			now_ns += timeline->elapsed_ns.items[i];
		for (; point < end && point->interval < first + step; point++)
			rate += point->amount;
		rate = now_ns > began_ns ? rate / (double)(now_ns - began_ns) : NAN;
		peak = fmax(peak, rate);
		document_bar(summary->document, rate, "%s to %s: %s%s", units_ns(began_ns).text,
			     units_ns(now_ns).text, rate_text(series, rate, unit).text, per);
	}
	document_extend(summary->document, ": peak %s%s", rate_text(series, peak, unit).text, per);
	document_axis(summary->document, "0", units_ns(now_ns).text);
}

static bool has_any(const struct time_series *series)
{
	ARRAY_EACH(point, &series->points)
		if (point->amount > 0)
			return true;
	return false;
}

static void add_timeline(struct summary *summary)
{
	const struct timeline *timeline = summary->options->timeline;
	const struct time_series *series;

	if (!timeline_find(timeline, &timeline->events, "wall-time"))
		return;
	document_add(summary->document, BLOCK_HEADING, "Over time");
	ARRAY_EACH(event, &summary->snapshot->events) {
		series = timeline_find(timeline, &timeline->events, event->name);
		/* A process's wall-time and off-CPU time mostly reflect its number of threads. */
		if (!event->asked && event->unit == UNIT_NS && strcmp(event->name, "cpu-time") != 0)
			continue;
		if (series && has_any(series))
			add_series(summary, series, event->name, "", event->unit);
	}
	for (size_t i = 0; i < summary->overall->regions.count && i < MOST_SERIES; i++) {
		const char *name = summary->overall->regions.items[i].name;

		series = timeline_find(timeline, &timeline->regions, name);
		if (series && has_any(series))
			add_series(summary, series, name, " calls", UNIT_COUNT);
	}
}

void summary_add_charts(struct summary *summary)
{
	size_t drawn = 0;

	if (summary->options->timeline)
		add_timeline(summary);
	ARRAY_EACH(row, &summary->overall->regions) {
		if (!row->latency.buckets.count || drawn == MOST_HISTOGRAMS)
			continue;
		if (!drawn++) {
			document_add(summary->document, BLOCK_HEADING, "Latency");
			document_add(
				summary->document, BLOCK_LINE,
				"The completed calls, on a logarithmic scale of time, for up to %d regions.",
				MOST_HISTOGRAMS);
		}
		add_histogram(summary->document, row);
	}
}

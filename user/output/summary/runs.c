/* Several runs: the mean of a run, and how far the runs lie from it. */
#include "output/summary/parts.h"

#include <math.h>

enum {
	FEW_RUN_ROWS = 40
};

static struct figure deviation_of(const struct spread *spread)
{
	return (struct figure){.value = spread->mean ? spread_deviation(spread) / spread->mean : 0};
}

/* The last row is the whole target. */
static const char *name_at(const struct summary *summary, size_t row, size_t regions)
{
	return row < regions ? summary->overall->regions.items[row].name : nullptr;
}

static void add_columns(struct summary *summary, size_t regions, const char *event, enum unit unit)
{
	struct document *document = summary->document;

	for (int is_mean = 1; is_mean >= 0; is_mean--) {
		document_column(document, event ?: "calls", is_mean ? "mean" : "+-");
		for (size_t row = 0; row <= regions; row++) {
			const char *name = name_at(summary, row, regions);
			struct quantity quantity = {name, event ? QUANTITY_TOTAL : QUANTITY_CALLS,
						    .event = event};
			struct repeated all = runs_repeated(summary->options->runs, &quantity);
			struct figure mean = all.mean;
			struct figure deviation = deviation_of(&all.spread);

			if ((!name && !event) || (!is_mean && (mean.at_least || isnan(mean.value))))
				document_cell(document, NAN, "-");
			else if (is_mean)
				document_cell(document, mean.value, units_amount(mean, unit).text);
			else
				document_cell(document, deviation.value,
					      units_percent(deviation).text);
		}
	}
}

static bool is_shown(const struct summary *summary, size_t regions, size_t event)
{
	const struct snapshot *overall = summary->overall;
	struct column_stats stats = {};

	for (size_t i = 0; i < regions; i++)
		column_stats_add(&stats,
				 count_at(region_best(&overall->regions.items[i]).total, event));
	ARRAY_EACH(all, &overall->processes)
		column_stats_add(&stats, count_at(all->total, event));
	return summary_shows(summary, event, &stats);
}

static void say_elapsed(struct document *document, const struct runs *runs)
{
	uint64_t least_ns = UINT64_MAX, most_ns = 0;
	struct spread spread = {};

	ARRAY_EACH(run, &runs->each) {
		uint64_t ns = run->merger.sum.elapsed_ns;

		spread_add(&spread, (double)ns);
		least_ns = ns < least_ns ? ns : least_ns;
		most_ns = ns > most_ns ? ns : most_ns;
	}
	document_add(document, BLOCK_LINE, "A run took %s +- %s, from %s to %s.",
		     units_amount((struct figure){.value = spread.mean}, UNIT_NS).text,
		     units_percent(deviation_of(&spread)).text, units_ns(least_ns).text,
		     units_ns(most_ns).text);
}

void summary_add_runs(struct summary *summary)
{
	const struct runs *runs = summary->options->runs;
	size_t regions = summary_row_limit(summary, summary->overall->regions.count, FEW_RUN_ROWS);
	struct document *document = summary->document;

	if (!runs || !runs->each.count)
		return;
	document_add(document, BLOCK_HEADING, "Mean and standard deviation of %zu runs",
		     runs->each.count);
	document_table(document);
	document_label_column(document, "region");
	for (size_t row = 0; row <= regions; row++)
		document_label(document, 0, "%s",
			       name_at(summary, row, regions) ?: "(whole target)");
	if (regions)
		add_columns(summary, regions, nullptr, UNIT_COUNT);
	for (size_t nth = 0; nth < summary->snapshot->events.count; nth++) {
		size_t event = summary_event(summary, nth);
		const struct event_info *info = &summary->snapshot->events.items[event];

		if (is_shown(summary, regions, event))
			add_columns(summary, regions, info->name, info->unit);
	}
	say_elapsed(document, runs);
	document_extend(document, " What follows is the sum of all runs.");
}

#include "top/pages.h"

#include "base/cleanup.h"
#include "model/latency.h"
#include "output/summary/summary.h"
#include "output/table/terminal.h"
#include "top/keys.h"

#include <math.h>
#include <string.h>

enum {
	MOST_BARS = 14,
	BAR_MARGIN = 34, /* the bounds and the count before a bar */
};

static struct short_text quantile_text(const struct region_row *row, double share)
{
	return units_amount(region_quantile(row, share), UNIT_NS);
}

static void write_histogram(FILE *stream, const struct region_row *row, unsigned width,
			    const char *block)
{
	const struct histogram latency = region_best(row).latency;
	struct histogram_bar bars[MOST_BARS];
	size_t count = histogram_bars(&latency, bars, LENGTH(bars));
	double tallest = 1, room = fmax((double)width - BAR_MARGIN - 1, 1);
	struct figure calls = {.estimated = region_is_estimated(row)};

	if (!count)
		return;
	fprintf(stream, "%s calls so far: p50 %s, p90 %s, p99 %s, max %s\n",
		units_exact(region_calls(row)).text, quantile_text(row, 0.5).text,
		quantile_text(row, 0.9).text, quantile_text(row, 0.99).text,
		quantile_text(row, 1).text);
	for (size_t i = 0; i < count; i++)
		tallest = fmax(tallest, (double)bars[i].calls);
	for (size_t i = 0; i < count; i++) {
		calls.value = (double)bars[i].calls;
		fprintf(stream, "%8s to %-8s %11s  ", units_ns(bars[i].from_ns).text,
			units_ns(bars[i].to_ns).text, units_exact(calls).text);
		/* Rounded up: one slow call among millions must still be seen. */
		for (int blocks = (int)ceil(room * calls.value / tallest); blocks > 0; blocks--)
			fputs(block, stream);
		putc('\n', stream);
	}
	putc('\n', stream);
}

static void write_details(FILE *stream, const struct table_model *model,
			  const struct table_entry *entry, unsigned width, bool has_unicode)
{
	fprintf(stream, "%s%s%s\n", entry->label, entry->process ? " in " : "",
		entry->process ? entry->process->label : "");
	ARRAY_EACH(row, &entry->so_far.sum.regions)
		write_histogram(stream, row, width, has_unicode ? "\u2587" : "#");
	fputs("In the last interval:\n", stream);
	ARRAY_EACH(measure, &model->measures.list) {
		struct measure_value value = entry->cells[measure - model->measures.list.items].now;

		if (value.applies)
			fprintf(stream, "%10s  %s %s\n", measure_text(measure, value).text,
				measure->group, strcmp(measure->title, "%") ? measure->title : "");
	}
}

static int write_report(FILE *stream, struct snapshot *latest, unsigned width)
{
	CLEANUP(document_free) struct document document = {};
	const struct summary_options options = {};

	order_apply(&options.order, latest);
	return summary_build(&document, latest, &options)
		       ?: terminal_write(stream, &document, width);
}

char *page_text(const struct view *view, struct table_model *model, unsigned width,
		bool has_unicode)
{
	AUTO_FREE char *text = nullptr;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	int status = 0;

	if (!stream)
		return nullptr;
	if (view->page == PAGE_HELP)
		fputs(KEYS_HELP, stream);
	else if (view->page == PAGE_DETAILS)
		write_details(stream, model, view_selected(view), width, has_unicode);
	else
		status = write_report(stream, &model->latest,
				      width < TERMINAL_NARROWEST ? TERMINAL_NARROWEST : width);
	return fclose(stream) || status ? nullptr : TAKE(text);
}

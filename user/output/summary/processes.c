/* Processes: down the page for one, like time(1), and across for many, like pidstat. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "model/busiest.h"
#include "output/summary/parts.h"

#include <math.h>
#include <string.h>

enum {
	FEW_PROCESSES = 12
};

static struct figure total_of(const struct process_row *row, size_t event)
{
	return figure_of(count_at(row->total, event));
}

/* For each ns that the process was watched. */
static struct figure rate_of(const struct count *counts, size_t event, uint64_t elapsed_ns)
{
	return figure_divide(figure_of(count_at(counts, event)),
			     (struct figure){.value = (double)elapsed_ns});
}

/* Times add up over threads, so the rate of any but cpu-time is an average number of threads. */
static void add_rate(struct summary *summary, const struct process_row *row, size_t event)
{
	const struct event_info *info = &summary->snapshot->events.items[event];
	struct figure rate = rate_of(row->total, event, row->elapsed_ns);
	char text[sizeof(struct short_text) + 16];

	if (info->unit != UNIT_NS) {
		rate = figure_scale(rate, NS_PER_S);
		snprintf(text, sizeof(text), "%s/s", units_amount(rate, info->unit).text);
	} else if (!strcmp(info->name, "cpu-time")) {
		snprintf(text, sizeof(text), "%s CPU", units_percent(rate).text);
	} else {
		snprintf(text, sizeof(text), "%s threads", units_real(rate).text);
	}
	document_cell(summary->document, rate.value,
		      isnan(rate.value)			 ? "?"
		      : rate.value || figure_error(rate) ? text
							 : "0");
}

static void add_list_column(struct summary *summary, const char *title, const struct count *counts)
{
	const struct snapshot *snapshot = summary->snapshot;

	document_column(summary->document, nullptr, title);
	for (size_t i = 0; i < snapshot->events.count; i++)
		if (!snapshot->events.items[i].reason)
			summary_amount(summary, figure_of(count_at(counts, i)), i);
	ARRAY_EACH(ratio, &summary->ratios.list)
		summary_ratio(summary, ratio, ratio_of(ratio, counts));
}

static struct short_text resident_text(const struct process_row *row)
{
	return units_amount((struct figure){.value = (double)row->resident_bytes}, UNIT_BYTES);
}

static void add_list(struct summary *summary, const struct process_row *row)
{
	const struct snapshot *snapshot = summary->snapshot;
	struct document *document = summary->document;

	if (row->task.pid)
		document_add(document, BLOCK_HEADING, "Process %s %d", row->task.comm ?: "?",
			     row->task.pid);
	else if (snapshot->by == BY_COMM)
		document_add(document, BLOCK_HEADING, "Processes named %s", row->task.comm ?: "?");
	else
		document_add(document, BLOCK_HEADING, "All processes");
	if (row->task.tid)
		document_extend(document, ", thread %d", row->task.tid);
	if (snapshot->by == BY_CGROUP && row->task.cgroup)
		document_extend(document, " in %s", row->task.cgroup);
	if (!snapshot->simulated)
		document_extend(document, ", watched for %s", units_ns(row->elapsed_ns).text);
	document_table(document);
	document_label_column(document, "event");
	ARRAY_EACH(event, &snapshot->events)
		if (!event->reason)
			document_label(document, 0, "%s", event->name);
	ARRAY_EACH(ratio, &summary->ratios.list)
		document_label(document, 0, "%s", ratio->name);
	add_list_column(summary, "total", row->total);
	if (!snapshot->simulated) {
		document_column(document, nullptr, "rate");
		for (size_t i = 0; i < snapshot->events.count; i++)
			if (!snapshot->events.items[i].reason)
				add_rate(summary, row, i);
		for (size_t i = 0; i < summary->ratios.list.count; i++)
			document_cell(document, NAN, "");
	}
	if (snapshot->regions.count)
		add_list_column(summary, "outside regions", row->outside);
	if (row->resident_bytes)
		document_add(document, BLOCK_LINE, "Resident memory: %s, %s in this time",
			     resident_text(row).text,
			     row->resident_growth_bytes
				     ? units_growth((double)row->resident_growth_bytes).text
				     : "unchanged");
}

struct process_rows {
	ARRAY(struct process_row) list; /* they borrow their counts */
	bool failed;
};

static void add_row(struct process_rows *rows, struct process_row row)
{
	rows->failed |= ARRAY_ADD(&rows->list, row) != 0;
}

/* Of the whole run, so that the shares of short processes add up. */
static void add_cpu_share(struct summary *summary, const struct process_rows *rows, size_t event)
{
	document_column(summary->document, nullptr, "CPU");
	ARRAY_EACH(row, &rows->list) {
		struct figure share = rate_of(row->total, event, summary->snapshot->elapsed_ns);

		document_cell(summary->document, share.value, units_percent(share).text);
	}
}

static void add_resident(struct document *document, const struct process_rows *rows)
{
	document_column(document, "resident", "size");
	ARRAY_EACH(row, &rows->list)
		document_cell(document, (double)row->resident_bytes,
			      process_has_resident(row) ? resident_text(row).text : "-");
	document_column(document, "resident", "growth");
	ARRAY_EACH(row, &rows->list) {
		double growth = (double)row->resident_growth_bytes;

		document_cell(document, growth,
			      process_has_resident(row) ? units_growth(growth).text : "-");
	}
}

static void add_columns(struct summary *summary, const struct process_rows *rows)
{
	const struct snapshot *snapshot = summary->snapshot;
	AUTO_FREE struct column_stats *stats = calloc(snapshot->events.count, sizeof(*stats));
	size_t cpu = SIZE_MAX;

	summary->document->failed |= rows->failed || !stats;
	if (!stats)
		return;
	snapshot_find_event(snapshot, "cpu-time", &cpu);
	for (size_t nth = 0; nth < snapshot->events.count; nth++) {
		size_t event = summary_event(summary, nth);

		ARRAY_EACH(row, &rows->list)
			column_stats_add(&stats[event], count_at(row->total, event));
		if (!summary_shows(summary, event, &stats[event]))
			continue;
		if (!summary_narrow_column(summary, event))
			document_column(summary->document, nullptr,
					snapshot->events.items[event].name);
		ARRAY_EACH(row, &rows->list)
			summary_amount(summary, total_of(row, event), event);
		if (event == cpu)
			add_cpu_share(summary, rows, event);
		if (event == (cpu == SIZE_MAX ? 0 : cpu) &&
		    summary->overall->processes.items->resident_bytes)
			add_resident(summary->document, rows);
	}
	ARRAY_EACH(ratio, &summary->ratios.list) {
		document_column(summary->document, nullptr, ratio->name);
		ARRAY_EACH(row, &rows->list)
			summary_ratio(summary, ratio, ratio_of(ratio, row->total));
	}
	summary_say_omitted(summary, stats, false);
}

static void add_label(struct summary *summary, const struct busiest_line *line, unsigned indent)
{
	if (line->kind == LINE_ALONE)
		summary_task(summary, &line->row->task, indent);
	else if (line->kind != LINE_REST)
		document_label(summary->document, indent, "%s, %zu %s%s",
			       line->row->task.comm ?: "?", line->count,
			       line->kind == LINE_MORE_NAMESAKES ? "more " : "",
			       task_noun(summary->snapshot->by, line->count));
	else
		document_label(summary->document, indent, "%zu other%s", line->count,
			       plural(line->count));
}

static void add_table(struct summary *summary)
{
	const struct snapshot *snapshot = summary->snapshot;
	const struct process_row *all = summary->overall->processes.items;
	size_t count = snapshot->processes.count;
	struct document *document = summary->document;
	CLEANUP(busiest_free) struct busiest busiest = {};
	struct process_rows rows = {
		.failed = busiest_find(snapshot, &summary->options->order,
				       summary_row_limit(summary, count, FEW_PROCESSES), &busiest)};

	document_table(document);
	document_label_column(document, task_noun(snapshot->by, 1));
	if (count > 1) {
		document_label(document, 0, "all %zu %s", count, task_noun(snapshot->by, count));
		add_row(&rows, *all);
	}
	ARRAY_EACH(line, &busiest.lines) {
		add_label(summary, line, count > 1);
		add_row(&rows, *line->row);
	}
	if (snapshot->regions.count) {
		document_label(document, 0, "outside regions");
		add_row(&rows, (struct process_row){.total = all->outside});
	}
	add_columns(summary, &rows);
	ARRAY_FREE(&rows.list);
}

void summary_add_processes(struct summary *summary)
{
	static const char *const headings[] = {
		[BY_PROCESS] = "Processes", [BY_THREAD] = "Threads", [BY_REGION] = "Processes",
		[BY_CGROUP] = "Cgroups",    [BY_COMM] = "Programs",
	};
	const struct snapshot *snapshot = summary->snapshot;
	struct process_row only;

	if (snapshot->processes.count == 1 && !snapshot->interval) {
		only = snapshot->processes.items[0];
		only.elapsed_ns = only.task.pid ? only.elapsed_ns : snapshot->elapsed_ns;
		add_list(summary, &only);
		return;
	}
	document_add(summary->document, BLOCK_HEADING, "%s", headings[snapshot->by]);
	if (snapshot->processes.count)
		add_table(summary);
	else
		document_add(summary->document, BLOCK_LINE, "No process of the target ran.");
}

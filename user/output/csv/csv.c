#include "output/csv/csv.h"

#include "base/cleanup.h"
#include "model/latency.h"
#include "output/text.h"
#include "output/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The header is written by the code that writes a record, so that the two cannot disagree. */
struct csv_writer {
	FILE *stream;
	bool is_header, begun;
	int status;
};

/* What a record is about: one of the four, or none for the header. */
struct csv_line {
	const char *kind;
	const struct region_row *row;
	const struct process_row *process;
	const struct loss *loss;
	const char *signal;
};

int csv_write_text(FILE *stream, const char *text)
{
	AUTO_FREE char *safe = text_printable(text ?: "");
	const char *first;
	bool quoted, negative;

	if (!safe)
		return -ENOMEM;
	first = safe + strspn(safe, " ");
	negative = *first == '-' && first[1] && !first[1 + strspn(first + 1, "0123456789")];
	quoted = strpbrk(safe, "\",;"); /* some locales' spreadsheets split at semicolons */
	if (quoted)
		putc('"', stream);
	if (*first && strchr("=+-@", *first) && !negative)
		putc('\'', stream);
	for (const char *at = safe; *at; at++) {
		if (*at == '"')
			putc('"', stream);
		putc(*at, stream);
	}
	if (quoted)
		putc('"', stream);
	return 0;
}

/* Starts a cell, and says whether its value is wanted. */
static bool cell(struct csv_writer *writer, const char *prefix, const char *name)
{
	AUTO_FREE char *title = nullptr;

	if (writer->begun)
		putc(',', writer->stream);
	writer->begun = true;
	if (!writer->is_header)
		return true;
	title = text_format("%s%s", prefix, name);
	writer->status |= title ? csv_write_text(writer->stream, title) : -ENOMEM;
	return false;
}

static void text_cell(struct csv_writer *writer, const char *name, const char *text)
{
	if (cell(writer, "", name) && text)
		writer->status |= csv_write_text(writer->stream, text);
}

static void number_cell(struct csv_writer *writer, const char *prefix, const char *name, bool known,
			uint64_t number)
{
	if (cell(writer, prefix, name) && known && number != COUNT_UNKNOWN)
		fprintf(writer->stream, "%" PRIu64, number);
}

static void real_cell(struct csv_writer *writer, const char *prefix, const char *name,
		      double number)
{
	if (cell(writer, prefix, name) && isfinite(number))
		fprintf(writer->stream, "%.9g", number);
}

static void count_cells(struct csv_writer *writer, const struct snapshot *snapshot,
			const char *prefix, const struct count *counts)
{
	for (size_t i = 0; i < snapshot->events.count; i++)
		number_cell(writer, prefix, snapshot->events.items[i].name, true,
			    count_at(counts, i).value);
}

static double least_share(const struct snapshot *snapshot, const struct count *counts)
{
	double share = NAN;

	for (size_t i = 0; counts && i < snapshot->events.count; i++)
		if (counts[i].value != COUNT_UNKNOWN)
			share = fmin(share, counts[i].share);
	return share;
}

static void identity_cells(struct csv_writer *writer, const struct csv_line *line,
			   const struct region_row *row)
{
	const struct task_info *task = line->process ? &line->process->task : &row->task;

	text_cell(writer, "kind", line->kind);
	text_cell(writer, "name", line->loss ? line->loss->reason : line->signal ?: row->name);
	text_cell(writer, "file", row->file);
	text_cell(writer, "key", key_word(&row->key));
	text_cell(writer, "key_kind", row->key.kind ? key_kind_words[row->key.kind] : nullptr);
	number_cell(writer, "", "pid", task->pid > 0, task->pid);
	number_cell(writer, "", "tid", task->tid > 0, task->tid);
	text_cell(writer, "comm", task->comm);
	text_cell(writer, "cgroup", task->cgroup);
}

static void call_cells(struct csv_writer *writer, const struct region_row *row, bool known)
{
	number_cell(writer, "", "calls", known, row->calls);
	number_cell(writer, "", "completed", known, row->completed);
	number_cell(writer, "", "abandoned", known, row->abandoned);
	number_cell(writer, "", "open", known, row->open);
	number_cell(writer, "", "untimed", known, row->untimed);
	number_cell(writer, "", "unmatched_ends", known, row->unmatched_ends);
	real_cell(writer, "", "coverage", known ? region_coverage(row) : NAN);
	number_cell(writer, "", "too_short", known, region_is_too_short(row));
	for (const struct percentile *percentile = percentiles; percentile->name; percentile++) {
		double ns = region_quantile(row, percentile->share).value;

		if (cell(writer, "latency_ns.", percentile->name) && !isnan(ns))
			fprintf(writer->stream, "%.0f", ns);
	}
}

static void error_cells(struct csv_writer *writer, const struct snapshot *snapshot,
			const char *prefix, const struct count *counts)
{
	for (size_t i = 0; i < snapshot->events.count; i++)
		real_cell(writer, prefix, snapshot->events.items[i].name,
			  figure_relative_error(figure_of(count_at(counts, i))));
}

static void best_cells(struct csv_writer *writer, const struct snapshot *snapshot,
		       const struct csv_line *line, const struct region_row *row)
{
	const struct best_figures best = region_best(row);
	const struct count *total = line->process ? line->process->total : best.total;

	number_cell(writer, "estimated.", "calls", line->row, best.calls.value);
	count_cells(writer, snapshot, "estimated.", total);
	count_cells(writer, snapshot, "estimated.self.", best.self);
	real_cell(writer, "error.", "calls",
		  line->row ? figure_relative_error(region_calls(row)) : NAN);
	error_cells(writer, snapshot, "error.", total);
	error_cells(writer, snapshot, "error.self.", best.self);
	error_cells(writer, snapshot, "error.outside.",
		    line->process ? line->process->outside : nullptr);
	for (const struct percentile *percentile = percentiles; percentile->name; percentile++)
		real_cell(writer, "error.latency_ns.", percentile->name,
			  figure_relative_error(region_quantile(row, percentile->share)));
	number_cell(writer, "", "long_waits", line->row, row->long_waits);
	number_cell(writer, "", "longest_wait_ns", row->longest_wait_ns, row->longest_wait_ns);
	number_cell(writer, "", "outlasted", line->row, row->outlasted);
}

static void resident_cells(struct csv_writer *writer, const struct process_row *process)
{
	bool known = process && process_has_resident(process);

	number_cell(writer, "", "resident_bytes", known, known ? process->resident_bytes : 0);
	if (cell(writer, "", "resident_growth_bytes") && known)
		fprintf(writer->stream, "%" PRId64, process->resident_growth_bytes);
}

static int write_line(FILE *stream, const struct snapshot *snapshot, const struct ratios *ratios,
		      struct csv_line line)
{
	static const struct region_row no_region;
	struct csv_writer writer = {.stream = stream, .is_header = !line.kind};
	const struct region_row *row = line.row ?: &no_region;
	const struct count *total = line.process ? line.process->total : row->total;

	identity_cells(&writer, &line, row);
	number_cell(&writer, "", "interval", snapshot->interval, snapshot->interval);
	number_cell(&writer, "", "started_unix_ns", snapshot->started_unix_ns,
		    snapshot->started_unix_ns);
	number_cell(&writer, "", "elapsed_ns", true,
		    line.process ? line.process->elapsed_ns : snapshot->elapsed_ns);
	call_cells(&writer, row, line.row);
	count_cells(&writer, snapshot, "", total);
	count_cells(&writer, snapshot, "self.", row->self);
	count_cells(&writer, snapshot, "outside.", line.process ? line.process->outside : nullptr);
	ARRAY_EACH(ratio, &ratios->list)
		real_cell(&writer, "", ratio->name,
			  (line.row ? ratio_of_region(ratio, row) : ratio_of(ratio, total)).value);
	real_cell(&writer, "", "counter_share", least_share(snapshot, total));
	number_cell(&writer, "", "lost", line.loss, line.loss ? line.loss->count : 0);
	best_cells(&writer, snapshot, &line, row);
	resident_cells(&writer, line.process);
	if (snapshot->simulated)
		text_cell(&writer, "simulated", snapshot->simulated);
	fputs("\r\n", stream);
	return writer.status;
}

int csv_write(FILE *stream, const struct snapshot *snapshot, const struct ratios *ratios,
	      bool with_header)
{
	int status = with_header ? write_line(stream, snapshot, ratios, (struct csv_line){}) : 0;

	ARRAY_EACH(row, &snapshot->processes)
		status = status
				 ?: write_line(stream, snapshot, ratios,
					       (struct csv_line){"process", .process = row});
	ARRAY_EACH(row, &snapshot->regions)
		status = status
				 ?: write_line(stream, snapshot, ratios,
					       (struct csv_line){"region", .row = row});
	ARRAY_EACH(loss, &snapshot->lost)
		status = status
				 ?: write_line(stream, snapshot, ratios,
					       (struct csv_line){"lost", .loss = loss});
	if (!status && snapshot->killed_by)
		status = write_line(stream, snapshot, ratios,
				    (struct csv_line){"killed_by", .signal = snapshot->killed_by});
	return status;
}

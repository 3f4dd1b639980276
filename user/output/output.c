#include "output/output.h"

#include "base/cleanup.h"
#include "model/collection.h"
#include "output/csv/csv.h"
#include "output/destination.h"
#include "output/diff/changes.h"
#include "output/html/html.h"
#include "output/json/write.h"
#include "output/profile/formats.h"
#include "output/summary/summary.h"
#include "output/table/markdown.h"
#include "output/table/terminal.h"

#include <string.h>

struct output {
	const struct format *format;
	struct destination destination;
	char *sort;
	bool one_line, sums;
	uint64_t written;
	struct order order;
	struct lookup said;
	struct csv csv;
	struct collection parts;
};

/* A format either lays out a document, or writes data. */
struct format {
	const char *name;
	const char *extensions[3];
	int (*lay_out)(FILE *stream, const struct document *document);
	bool is_page; /* roomy, and cannot be continued */
	int (*write)(struct output *output, const struct snapshot *snapshot);
	int (*write_changes)(FILE *stream, const struct comparison *comparison);
	int (*write_profile)(FILE *stream, const struct snapshot *snapshot);
};

static int lay_out_table(FILE *stream, const struct document *document)
{
	return terminal_write(stream, document, terminal_width(stream));
}

static int write_summary(struct output *output, const struct snapshot *snapshot)
{
	const struct summary_options options = {
		.order = output->order,
		.roomy = output->format->is_page,
		.timeline = &output->parts.timeline,
		.runs = &output->parts.runs,
		.said = &output->said,
	};
	CLEANUP(document_free) struct document document = {};
	FILE *stream = output->destination.stream;

	if (output->written || (stream == stderr && snapshot->command.count))
		putc('\n', stream); /* apart from the last interval, or the command's own output */
	return summary_build(&document, snapshot, &options)
		       ?: output->format->lay_out(stream, &document);
}

static int write_json(struct output *output, const struct snapshot *snapshot)
{
	return json_write(output->destination.stream, snapshot, output->one_line);
}

static int write_csv(struct output *output, const struct snapshot *snapshot)
{
	return csv_write(&output->csv, output->destination.stream, snapshot);
}

static const struct format formats[] = {
	{"table", {".txt"}, lay_out_table, .write = write_summary},
	{"json",
	 {".json", ".jsonl", ".ndjson"},
	 .write = write_json,
	 .write_changes = changes_write_json},
	{"csv",
	 {".csv"},
	 .write = write_csv,
	 .write_changes = changes_write_csv,
	 .write_profile = profile_csv_write},
	{"markdown", {".md", ".markdown"}, markdown_write, .write = write_summary},
	{"html", {".html", ".htm"}, html_write, .is_page = true, .write = write_summary},
	{"folded", {".folded", ".collapsed"}, .write_profile = folded_write},
	{"svg", {".svg"}, .write_profile = flame_graph_write},
	{"pprof", {".pprof", ".pb", ".gz"}, .write_profile = pprof_write},
};

static const struct format *format_of_path(const char *path)
{
	const char *extension = path ? strrchr(path, '.') : nullptr;

	for (size_t i = 0; extension && i < LENGTH(formats); i++)
		for (size_t j = 0; j < LENGTH(formats[i].extensions); j++)
			if (!strcasecmp(extension, formats[i].extensions[j] ?: ""))
				return &formats[i];
	return &formats[0];
}

static int find_format(const struct output_options *options, const struct format **format,
		       struct error *error)
{
	*format = format_of_path(options->path);
	if (!options->format)
		return 0;
	for (*format = formats; *format < formats + LENGTH(formats); ++*format)
		if (!strcasecmp(options->format, (*format)->name))
			return 0;
	error_set(error, 0, "unknown format '%.100s'\n  the formats are", options->format);
	for (size_t i = 0; i < LENGTH(formats); i++)
		error_set(error, 0, "%s%s %s", error->text, i ? "," : ":", formats[i].name);
	return -EINVAL;
}

static int check_format(const struct format *format, bool has_profile, struct error *error)
{
	if (format->write || has_profile)
		return 0;
	return error_set(error, -EINVAL, "the %s format is for the results of regionstat profile",
			 format->name);
}

void output_discard(struct output *output)
{
	if (!output)
		return;
	destination_free(&output->destination);
	lookup_free(&output->said);
	csv_free(&output->csv);
	collection_free(&output->parts);
	free(output->sort);
	free(output);
}

int output_open(const struct output_options *options, struct output **output, struct error *error)
{
	struct output *made = calloc(1, sizeof(*made));
	int status;

	*output = nullptr;
	if (!made)
		return -ENOMEM;
	made->sort = options->sort ? strdup(options->sort) : nullptr;
	status = (options->sort && !made->sort ? -ENOMEM : 0)
		?: find_format(options, &made->format, error)
		?: check_format(made->format, options->profiles, error)
		?: destination_open(&made->destination, options->path, options->stream, error);
	if (status) {
		output_discard(made);
		return status;
	}
	made->one_line = options->intervals || options->repeats;
	made->sums = options->sums || (options->intervals && made->format->is_page) ||
		     (options->repeats && made->format->lay_out);
	made->parts = (struct collection){.regroups = options->regroups,
					  .by = options->by,
					  .keeps_timeline = made->format->is_page,
					  .keeps_runs = made->format->lay_out};
	*output = made;
	return 0;
}

static int finish_write(struct output *output, int status, struct error *error)
{
	output->written++;
	if (status)
		return error_system(error, status, "cannot write the result");
	return destination_publish(&output->destination, error);
}

static int write_in_format(struct output *output, const struct snapshot *snapshot)
{
	if (snapshot->profile.event && output->format->write_profile)
		return output->format->write_profile(output->destination.stream, snapshot);
	return output->format->write(output, snapshot);
}

static int write_now(struct output *output, struct snapshot *snapshot, struct error *error)
{
	/* A mistake in the order is no reason to lose the result. */
	int misordered = order_parse(snapshot, output->sort, &output->order, error);

	order_apply(&output->order, snapshot);
	return check_format(output->format, snapshot->profile.event, error)
		?: destination_begin(&output->destination, error)
		?: finish_write(output, write_in_format(output, snapshot), error)
		?: misordered;
}

int output_write(struct output *output, struct snapshot *snapshot, struct error *error)
{
	int status;

	if (!output->sums)
		return write_now(output, snapshot, error);
	status = collection_add(&output->parts, snapshot, error);
	if (status)
		output->parts.part_count = 0; /* a sum that failed must not be written */
	return status;
}

void output_end_run(struct output *output)
{
	collection_end_run(&output->parts);
}

int output_write_comparison(struct output *output, const struct comparison *comparison,
			    struct error *error)
{
	CLEANUP(document_free) struct document document = {};
	const struct format *format = output->format;
	int status = destination_begin(&output->destination, error);

	if (status)
		return status;
	if (format->write_changes)
		status = format->write_changes(output->destination.stream, comparison);
	else
		status = changes_build(&document, comparison, format->is_page)
				 ?: format->lay_out(output->destination.stream, &document);
	return finish_write(output, status, error);
}

int output_close(struct output *output, struct error *error)
{
	struct snapshot *sum;
	int status = 0;

	if (output && output->parts.part_count)
		status = collection_finish(&output->parts, &sum)
			?: order_parse(sum, output->sort, &output->order, error)
			?: write_now(output, sum, error);
	output_discard(output);
	return status;
}

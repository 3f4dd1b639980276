#include "output/output.h"

#include "base/cleanup.h"
#include "output/changes.h"
#include "output/csv.h"
#include "output/destination.h"
#include "output/html.h"
#include "output/json_write.h"
#include "output/markdown.h"
#include "output/summary.h"
#include "output/terminal.h"

#include <string.h>

struct output {
	const struct format *format;
	struct destination destination;
	char *sort;
	bool intervals;
	uint64_t written;
	struct order order;
	struct lookup said;
	struct csv csv;
	struct timeline timeline;
	struct merger intervals_so_far; /* for a format that is one page */
};

/* A format either lays out a document, or writes data. */
struct format {
	const char *name;
	const char *extensions[3];
	int (*lay_out)(FILE *stream, const struct document *document);
	bool is_page; /* roomy, and cannot be continued */
	int (*write)(struct output *output, const struct snapshot *snapshot);
	int (*write_changes)(FILE *stream, const struct comparison *comparison);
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
		.timeline = &output->timeline,
		.said = &output->said,
	};
	CLEANUP(document_free) struct document document = {0};
	FILE *stream = output->destination.stream;

	if (output->written || (stream == stderr && snapshot->command.count))
		putc('\n', stream); /* apart from the last interval, or the command's own output */
	return summary_build(&document, snapshot, &options)
		       ?: output->format->lay_out(stream, &document);
}

static int write_json(struct output *output, const struct snapshot *snapshot)
{
	return json_write(output->destination.stream, snapshot, output->intervals);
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
	{"csv", {".csv"}, .write = write_csv, .write_changes = changes_write_csv},
	{"markdown", {".md", ".markdown"}, markdown_write, .write = write_summary},
	{"html", {".html", ".htm"}, html_write, .is_page = true, .write = write_summary},
};

static const struct format *format_of_path(const char *path)
{
	const char *extension = path ? strrchr(path, '.') : NULL;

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

static void output_free(struct output *output)
{
	destination_free(&output->destination);
	lookup_free(&output->said);
	csv_free(&output->csv);
	timeline_free(&output->timeline);
	merger_free(&output->intervals_so_far);
	free(output->sort);
	free(output);
}

int output_open(const struct output_options *options, struct output **output, struct error *error)
{
	struct output *made = calloc(1, sizeof(*made));
	int status;

	*output = NULL;
	if (!made)
		return -ENOMEM;
	made->intervals = options->intervals;
	made->sort = options->sort ? strdup(options->sort) : NULL;
	status = (options->sort && !made->sort ? -ENOMEM : 0)
		?: find_format(options, &made->format, error)
		?: destination_open(&made->destination, options->path, options->stream, error);
	if (status)
		output_free(made);
	else
		*output = made;
	return status;
}

static int finish_write(struct output *output, int status, struct error *error)
{
	output->written++;
	if (status)
		return error_system(error, status, "cannot write the result");
	return destination_publish(&output->destination, error);
}

static int write_now(struct output *output, struct snapshot *snapshot, struct error *error)
{
	/* A mistake in the order is no reason to lose the result. */
	int misordered = order_parse(snapshot, output->sort, &output->order, error);

	order_apply(&output->order, snapshot);
	return destination_begin(&output->destination, error)
		?: finish_write(output, output->format->write(output, snapshot), error)
		?: misordered;
}

int output_note_part(struct output *output, const struct snapshot *part)
{
	return output->format->is_page ? timeline_add(&output->timeline, part) : 0;
}

int output_write(struct output *output, struct snapshot *snapshot, struct error *error)
{
	int status;

	if (!output->intervals || !output->format->is_page)
		return write_now(output, snapshot, error);
	output->intervals_so_far.by = snapshot->by;
	output->intervals_so_far.in_turn = true;
	status = output_note_part(output, snapshot)
			 ?: merger_add(&output->intervals_so_far, snapshot);
	if (status)
		output->intervals_so_far.snapshots = 0; /* a sum that failed must not be written */
	return status;
}

int output_write_comparison(struct output *output, const struct comparison *comparison,
			    struct error *error)
{
	CLEANUP(document_free) struct document document = {0};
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
	int status = 0;

	if (!output)
		return 0;
	if (output->intervals_so_far.snapshots)
		status = write_now(output, &output->intervals_so_far.sum, error);
	output_free(output);
	return status;
}

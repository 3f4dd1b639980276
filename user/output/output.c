#include "output/output.h"

#include "base/cleanup.h"
#include "output/csv.h"
#include "output/destination.h"
#include "output/json_write.h"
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
};

static int write_table(struct output *output, const struct snapshot *snapshot)
{
	const struct summary_options options = {.order = output->order, .said = &output->said};
	CLEANUP(document_free) struct document document = {0};
	FILE *stream = output->destination.stream;

	if (output->written || (stream == stderr && snapshot->command.count))
		putc('\n', stream); /* apart from the last interval, or the command's own output */
	return summary_build(&document, snapshot, &options)
		       ?: terminal_write(stream, &document, terminal_width(stream));
}

static int write_json(struct output *output, const struct snapshot *snapshot)
{
	return json_write(output->destination.stream, snapshot, output->intervals);
}

static int write_csv(struct output *output, const struct snapshot *snapshot)
{
	return csv_write(&output->csv, output->destination.stream, snapshot);
}

static const struct format {
	const char *name;
	const char *extensions[3];
	int (*write)(struct output *output, const struct snapshot *snapshot);
} formats[] = {
	{"table", {".txt"}, write_table},
	{"json", {".json", ".jsonl", ".ndjson"}, write_json},
	{"csv", {".csv"}, write_csv},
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

int output_write(struct output *output, struct snapshot *snapshot, struct error *error)
{
	/* A mistake in the order is no reason to lose the result. */
	int misordered = order_parse(snapshot, output->sort, &output->order, error);
	int status = destination_begin(&output->destination, error);

	if (status)
		return status;
	order_apply(&output->order, snapshot);
	status = output->format->write(output, snapshot);
	output->written++;
	if (status)
		return error_system(error, status, "cannot write the result");
	return destination_publish(&output->destination, error) ?: misordered;
}

int output_close(struct output *output, struct error *error)
{
	(void)error;
	if (output)
		output_free(output);
	return 0;
}

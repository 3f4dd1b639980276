#include "output/output.h"

#include "base/cleanup.h"
#include "model/collection.h"
#include "output/destination.h"
#include "output/diff/changes.h"
#include "output/formats.h"
#include "output/summary/summary.h"

#include <string.h>

struct output {
	const struct format *format;
	struct destination destination;
	char *sort;
	bool sums;
	struct write_context context;
	struct order order;
	struct lookup shown_notes;

	struct collection parts;
};

static int write_summary(struct output *output, const struct snapshot *snapshot)
{
	const struct summary_options options = {
		.order = output->order,
		.expanded = output->format->is_page,
		.timeline = &output->parts.timeline,
		.runs = &output->parts.runs,
		.shown_notes = &output->shown_notes,
	};
	CLEANUP(document_free) struct document document = {};
	FILE *stream = output->destination.stream;

	if (!output->context.is_first || (stream == stderr && snapshot->command.count))
		putc('\n', stream); /* apart from the last interval, or the command's own output */
	return summary_build(&document, snapshot, &options)
		       ?: output->format->write_document(stream, &document);
}

void output_discard(struct output *output)
{
	if (!output)
		return;
	destination_free(&output->destination);
	lookup_free(&output->shown_notes);
	ratios_free(&output->context.ratios);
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
		?: format_find(options->format, options->path, &made->format, error)
		?: format_check(made->format, options->profiles, error)
		?: destination_open(&made->destination, options->path, options->stream, error);
	if (status) {
		output_discard(made);
		return status;
	}
	made->context = (struct write_context){.is_first = true,
					       .is_series = options->intervals || options->repeats};
	made->sums = options->sums || (options->intervals && made->format->is_page) ||
		     (options->repeats && made->format->write_document);
	made->parts = (struct collection){.regroups = options->regroups,
					  .by = options->by,
					  .keeps_timeline = made->format->is_page,
					  .keeps_runs = made->format->write_document};
	*output = made;
	return 0;
}

static int finish_write(struct output *output, int status, struct error *error)
{
	output->context.is_first = false;
	if (status)
		return error_system(error, status, "cannot write the result");
	return destination_publish(&output->destination, error);
}

static int write_in_format(struct output *output, const struct snapshot *snapshot)
{
	const struct format *format = output->format;
	FILE *stream = output->destination.stream;

	if (snapshot->profile.event && format->write_profile)
		return format->write_profile(stream, snapshot);
	if (format->write_document)
		return write_summary(output, snapshot);
	if (output->context.is_first && ratios_find(snapshot, &output->context.ratios))
		return -ENOMEM;
	return format->write_snapshot(stream, snapshot, &output->context);
}

static int write_now(struct output *output, struct snapshot *snapshot, struct error *error)
{
	/* A bad --sort is reported only after the result is written. */
	int misordered = order_parse(snapshot, output->sort, &output->order, error);

	order_apply(&output->order, snapshot);
	return format_check(output->format, snapshot->profile.event, error)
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
				 ?: format->write_document(output->destination.stream, &document);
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

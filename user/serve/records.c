#include "serve/records.h"

#include "base/cleanup.h"
#include "bpf/buckets.h"
#include "model/latency.h"
#include "output/words.h"
#include "serve/labels.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

struct record_writer {
	FILE *to;
	const struct snapshot *snapshot;
	unsigned label_set;
	FILE *labels; /* of the row that is being written, into `text` */
	char *text;
	size_t text_length;
	struct row_record *row;
	size_t row_size;
};

static void write_record(FILE *to, enum record_kind kind, const void *body, size_t body_size,
			 const char *text, size_t length)
{
	static const char PADDING[sizeof(uint64_t)];
	struct record record = {kind, body_size, roundup(length + 1, sizeof(PADDING))};

	fwrite(&record, sizeof(record), 1, to);
	fwrite(body, 1, body_size, to);
	fwrite(text, 1, length, to);
	fwrite(PADDING, 1, record.text_size - length, to);
}

void records_write_text(FILE *to, enum record_kind kind, const char *text)
{
	write_record(to, kind, "", 0, text, strlen(text));
}

/* Leaves the row and its labels empty for the next. */
static int end_row(struct record_writer *writer, enum record_kind kind)
{
	if (fflush(writer->labels))
		return -ENOMEM;
	write_record(writer->to, kind, writer->row, writer->row_size, writer->text,
		     writer->text_length);
	memset(writer->row, 0, writer->row_size);
	return fseek(writer->labels, 0, SEEK_SET) ? -errno : 0;
}

static void write_event(const struct record_writer *writer, size_t index)
{
	const struct event_info *event = &writer->snapshot->events.items[index];
	struct event_record record;

	memset(&record, 0, sizeof(record));
	record.running = 1;
	record.unit = event->unit;
	record.is_available = !event->reason;
	ARRAY_EACH(process, &writer->snapshot->processes)
		record.running = fmin(record.running, process->total[index].share);
	write_record(writer->to, RECORD_EVENT, &record, sizeof(record), event->name,
		     strlen(event->name));
}

static uint64_t error_of(struct count count)
{
	return (uint64_t)fmin(round(figure_error(figure_of(count))), 0x1p62);
}

static int write_process(struct record_writer *writer, const struct process_row *process)
{
	for (size_t i = 0; i < writer->snapshot->events.count; i++)
		writer->row->events[i].value = process->total[i].value;
	return labels_write_task(writer->labels, &process->task, writer->label_set)
		       ?: end_row(writer, RECORD_PROCESS);
}

/* What the calls in the best histogram took together; NAN if only its buckets tell. */
static double duration_sum_ns(const struct region_row *region)
{
	const struct histogram *weighted = &region->estimated.latency;

	/* The total from stacks also has the calls that a bound leaves out. */
	if (weighted->buckets.count)
		return region_calls(region).at_least ? NAN
						     : region_per_call(region, 0).value *
							       (double)histogram_calls(weighted);
	return figure_of(region->total[0]).value -
	       (region->unfinished ? figure_of(region->unfinished[0]).value : 0);
}

static void count_durations(const struct region_row *region, struct row_counts *counts)
{
	const struct histogram latency = region_best(region).latency;
	double sum_ns = duration_sum_ns(region);

	/* Powers of two are bounds on the finer scale too, so no call is misplaced. */
	ARRAY_EACH(bucket, &latency.buckets) {
		unsigned index = 0;

		while (index < DURATION_BUCKETS - 1 &&
		       bucket_floor(bucket->index) >> (DURATION_FIRST_BIT + index))
			index++;
		counts->durations[index] += bucket->count;
		counts->duration_ns += bucket->count * bucket_floor(bucket->index);
	}
	if (latency.buckets.count && !isnan(sum_ns))
		counts->duration_ns = (uint64_t)fmin(fmax(round(sum_ns), 0), 0x1p62);
}

static int write_region(struct record_writer *writer, const struct region_row *region)
{
	const struct best_figures best = region_best(region);
	struct row_record *row = writer->row;
	int status = labels_write_task(writer->labels, &region->task, writer->label_set);

	row->task_labels_length = ftell(writer->labels);
	row->has_key = region->key.kind != KEY_NONE;
	row->has_calls = best.calls.value != COUNT_UNKNOWN || region->calls;
	row->is_uncertain = best.calls.at_least || best.total[0].value == COUNT_UNKNOWN ||
			    (best.calls.value == COUNT_UNKNOWN && region->calls) ||
			    region_lacks_latencies(region);
	row->counts = (struct row_counts){
		.calls = best.calls.value == COUNT_UNKNOWN ? region->calls : best.calls.value,
		.calls_error = error_of(best.calls),
		.observed_calls = region->calls,
		.abandoned = region->abandoned,
		.long_waits = region->long_waits,
	};
	for (size_t i = 0; i < writer->snapshot->events.count; i++) {
		row->events[i] =
			(struct event_counts){best.total[i].value, error_of(best.total[i])};
		row->is_uncertain |= best.total[i].at_least;
	}
	count_durations(region, &row->counts);
	status = status ?: labels_write(writer->labels, "region", region->name);
	status = status ?: labels_write(writer->labels, "key", key_word(&region->key));
	return status ?: end_row(writer, RECORD_REGION);
}

static int write_loss(struct record_writer *writer, const struct loss *loss)
{
	writer->row->counts.calls = loss->count;
	return labels_write(writer->labels, "reason", loss->reason) ?: end_row(writer, RECORD_LOSS);
}

static int write_refusal(struct record_writer *writer, const struct remark *remark)
{
	int status = labels_write(writer->labels, "region", remark->name)
			     ?: labels_write(writer->labels, "reason", remark->reason);

	return status ?: end_row(writer, RECORD_REFUSAL);
}

static void write_summary(const struct record_writer *writer)
{
	const struct snapshot *snapshot = writer->snapshot;
	struct summary_record summary;

	memset(&summary, 0, sizeof(summary));
	summary.elapsed_ns = snapshot->elapsed_ns;
	summary.regions = snapshot->regions_probed;
	summary.overhead = snapshot->overhead;
	ARRAY_EACH(region, &snapshot->regions)
		summary.is_sampled |= snapshot->overhead.budget > 0 && region->calls &&
				      region_coverage(region) != 1;
	write_record(writer->to, RECORD_SUMMARY, &summary, sizeof(summary), "", 0);
}

static int write_rows(struct record_writer *writer)
{
	const struct snapshot *snapshot = writer->snapshot;
	int status = 0;

	ARRAY_EACH(process, &snapshot->processes)
		status = status ?: write_process(writer, process);
	ARRAY_EACH(region, &snapshot->regions)
		status = status ?: write_region(writer, region);
	ARRAY_EACH(loss, &snapshot->lost)
		status = status ?: write_loss(writer, loss);
	ARRAY_EACH(remark, &snapshot->remarks)
		if (!status && remark->refused)
			status = write_refusal(writer, remark);
	return status;
}

int records_write_report(FILE *to, const struct snapshot *snapshot, unsigned labels)
{
	size_t row_size =
		sizeof(struct row_record) + snapshot->events.count * sizeof(struct event_counts);
	AUTO_FREE struct row_record *row = calloc(1, row_size);
	struct record_writer writer = {to, snapshot, labels, .row = row, .row_size = row_size};
	int status;

	writer.labels = row ? open_memstream(&writer.text, &writer.text_length) : nullptr;
	if (!writer.labels)
		return -ENOMEM;
	for (size_t i = 0; i < snapshot->events.count; i++)
		write_event(&writer, i);
	status = write_rows(&writer);
	if (!status)
		write_summary(&writer);
	fclose(writer.labels);
	free(writer.text);
	return status;
}

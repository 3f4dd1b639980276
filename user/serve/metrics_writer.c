#include "serve/metrics_writer.h"

#include "base/clock.h"

#include <inttypes.h>
#include <string.h>

static void fill(char *text, size_t size, const char *prefix, const char *form, const char *word)
{
	const char *mark = strstr(form, "%s");

	if (mark)
		snprintf(text, size, "%s%.*s%s%s", prefix, (int)(mark - form), form, word,
			 mark + 2);
	else
		snprintf(text, size, "%s%s", prefix, form);
}

void metrics_begin_family(struct metrics_writer *writer, const char *name, const char *type,
			  const char *help, const struct event_column *column)
{
	fill(writer->name, sizeof(writer->name), "regionstat_", name, column ? column->metric : "");
	fill(writer->help, sizeof(writer->help), "", help, column ? column->event : "");
	/* An event that is unavailable may have any name. */
	for (char *byte = writer->help; *byte; byte++)
		*byte = *byte < ' ' || *byte > '~' || *byte == '\\' ? '?' : *byte;
	writer->type = type;
}

static void write_series(struct metrics_writer *writer, const struct series_id *series)
{
	if (writer->type)
		fprintf(writer->to, "# HELP %s %s\n# TYPE %s %s\n", writer->name, writer->help,
			writer->name, writer->type);
	writer->type = nullptr;
	fputs_unlocked(writer->name, writer->to);
	fputs_unlocked(series->suffix ?: "", writer->to);
	if (!series->watch && !series->labels)
		return;
	putc_unlocked('{', writer->to);
	if (series->watch)
		fputs_unlocked(writer->targets[series->watch - writer->watches->all.items] + 1,
			       writer->to);
	if (series->labels)
		fputs_unlocked(series->labels + !series->watch, writer->to);
	fputs_unlocked(series->last_label ?: "", writer->to);
	putc_unlocked('}', writer->to);
}

void metrics_write_count(struct metrics_writer *writer, struct series_id series, uint64_t value,
			 enum unit unit)
{
	write_series(writer, &series);
	if (unit == UNIT_NS && value)
		fprintf(writer->to, " %" PRIu64 ".%09" PRIu64 "\n", value / NS_PER_S,
			value % NS_PER_S);
	else
		fprintf(writer->to, " %" PRIu64 "\n", value);
}

void metrics_write_real(struct metrics_writer *writer, struct series_id series, double value)
{
	write_series(writer, &series);
	fprintf(writer->to, " %g\n", value);
}

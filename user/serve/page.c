#include "serve/page.h"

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

void page_begin(struct page *page, const char *name, const char *type, const char *help,
		const struct column *column)
{
	fill(page->name, sizeof(page->name), "regionstat_", name, column ? column->metric : "");
	fill(page->help, sizeof(page->help), "", help, column ? column->event : "");
	/* An event that is unavailable may have any name. */
	for (char *byte = page->help; *byte; byte++)
		*byte = *byte < ' ' || *byte > '~' || *byte == '\\' ? '?' : *byte;
	page->type = type;
}

static void write_series(struct page *page, const struct series *series)
{
	if (page->type)
		fprintf(page->to, "# HELP %s %s\n# TYPE %s %s\n", page->name, page->help,
			page->name, page->type);
	page->type = nullptr;
	fputs_unlocked(page->name, page->to);
	fputs_unlocked(series->suffix ?: "", page->to);
	if (!series->watch && !series->labels)
		return;
	putc_unlocked('{', page->to);
	if (series->watch)
		fputs_unlocked(page->targets[series->watch - page->watches->all.items] + 1,
			       page->to);
	if (series->labels)
		fputs_unlocked(series->labels + !series->watch, page->to);
	fputs_unlocked(series->last_label ?: "", page->to);
	putc_unlocked('}', page->to);
}

void page_count(struct page *page, struct series series, uint64_t value, enum unit unit)
{
	write_series(page, &series);
	if (unit == UNIT_NS && value)
		fprintf(page->to, " %" PRIu64 ".%09" PRIu64 "\n", value / NS_PER_S,
			value % NS_PER_S);
	else
		fprintf(page->to, " %" PRIu64 "\n", value);
}

void page_real(struct page *page, struct series series, double value)
{
	write_series(page, &series);
	fprintf(page->to, " %g\n", value);
}

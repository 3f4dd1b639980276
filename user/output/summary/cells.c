/* The choices and the cells that the summary's tables have in common. */
#include "base/cleanup.h"
#include "output/summary/parts.h"

#include <string.h>

enum {
	EXPANDED_FACTOR = 40
};

size_t summary_row_limit(const struct summary *summary, size_t count, size_t few)
{
	size_t room = summary->options->expanded ? few * EXPANDED_FACTOR : few;

	/* Folding away a row or two would save nothing. */
	return count <= room + room / 4 + 1 ? count : room;
}

size_t summary_event(const struct summary *summary, size_t nth)
{
	size_t first = summary->options->order.event;

	return !nth ? first : nth <= first ? nth - 1 : nth;
}

void column_stats_add(struct column_stats *stats, struct count count)
{
	if (count.value == COUNT_UNKNOWN)
		stats->unknown++;
	else if (count.value || count.bias)
		stats->other++;
	else
		stats->zero++;
}

bool summary_wants(const struct summary *summary, size_t event)
{
	return !event || summary->snapshot->events.items[event].asked ||
	       event == summary->options->order.event;
}

bool summary_shows(const struct summary *summary, size_t event, const struct column_stats *stats)
{
	return !summary->snapshot->events.items[event].reason &&
	       (summary_wants(summary, event) || stats->other || (stats->zero && stats->unknown));
}

static void say_omitted(struct summary *summary, const struct column_stats *stats, bool zero,
			bool partial)
{
	const char *of_zeros = partial ? "None was seen in any row" : "Zero in every row";
	bool any = false;

	ARRAY_EACH(info, &summary->snapshot->events) {
		size_t event = info - summary->snapshot->events.items;

		if (info->reason || summary_shows(summary, event, &stats[event]) ||
		    zero != (stats[event].zero > 0))
			continue;
		if (!any)
			document_add(summary->document, BLOCK_LINE,
				     "%s: ", zero ? of_zeros : "Unknown in every row");
		document_extend(summary->document, "%s%s", any ? ", " : "", info->name);
		any = true;
	}
}

void summary_say_omitted(struct summary *summary, const struct column_stats *stats, bool partial)
{
	say_omitted(summary, stats, true, partial);
	say_omitted(summary, stats, false, partial);
}

bool summary_narrow_column(struct summary *summary, size_t event)
{
	static const struct {
		const char *event, *group, *title;
	} narrow_events[] = {
		{"off-cpu-time", "off-cpu", "time"},
		{"page-faults:u", "page-faults", ":u"},
		{"page-faults:k", "page-faults", ":k"},
		{"voluntary-switches", "switches", "vol"},
		{"involuntary-switches", "switches", "invol"},
	};

	if (summary->options->expanded || summary_wants(summary, event))
		return false;
	for (size_t i = 0; i < LENGTH(narrow_events); i++) {
		if (!strcmp(narrow_events[i].event, summary->snapshot->events.items[event].name)) {
			document_column(summary->document, narrow_events[i].group,
					narrow_events[i].title);
			return true;
		}
	}
	return false;
}

void summary_amount(struct summary *summary, struct figure figure, size_t event)
{
	document_cell(summary->document, figure.value,
		      units_amount(figure, summary->snapshot->events.items[event].unit).text);
}

void summary_ratio(struct summary *summary, const struct ratio *ratio, struct figure figure)
{
	document_cell(summary->document, figure.value, units_ratio(figure, ratio->kind).text);
}

void summary_task(struct summary *summary, const struct task_info *task, unsigned indent)
{
	AUTO_FREE char *words = task_words(task, summary->snapshot->by);

	summary->document->failed |= !words;
	document_label(summary->document, indent, "%s", words ?: "");
}

/* Values are quoted where they could pass for nothing, or for one of the words in brackets. */
void summary_key(struct summary *summary, const struct key *key)
{
	const char *word = key_word(key) ?: "(no key)";
	const char *quote =
		key->kind == KEY_VALUE && (!*word || *word == ' ' || *word == '(') ? "\"" : "";

	document_label(summary->document, 0, "%s%s%s%s", quote, word, quote,
		       key->kind == KEY_TRUNCATED ? "...[cut]" : "");
}

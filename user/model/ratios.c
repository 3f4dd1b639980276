#include "model/ratios.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct rule {
	const char *name;
	enum meaning numerator, denominator; /* MEANING_OTHER stands for cpu-time */
} rules[] = {
	[RATIO_IPC] = {"IPC", MEANING_INSTRUCTIONS, MEANING_CYCLES},
	[RATIO_GHZ] = {"GHz", MEANING_CYCLES, MEANING_OTHER},
	[RATIO_HITS] = {"-hit-ratio", MEANING_MISSES, MEANING_ACCESSES},
	[RATIO_MISSES] = {"-miss-ratio", MEANING_MISSES, MEANING_ACCESSES},
	[RATIO_MPKI] = {"-MPKI", MEANING_MISSES, MEANING_INSTRUCTIONS},
};

/* "" for user mode, which is the default, else ":k" or ":uk". */
static const char *mode_of(const struct event_info *event)
{
	const char *letters = event->name + strlen(event->name);

	while (letters > event->name && strchr("uk", letters[-1]))
		letters--;
	if (letters == event->name || !strchr(":/", letters[-1]) || !strchr(letters, 'k'))
		return "";
	return strchr(letters, 'u') ? ":uk" : ":k";
}

static bool divides(const struct rule *rule, const struct event_info *numerator,
		    const struct event_info *denominator)
{
	if (denominator->reason || denominator->meaning != rule->denominator)
		return false;
	if (rule->denominator == MEANING_OTHER)
		return !strcmp(denominator->name, "cpu-time");
	if (rule->denominator == MEANING_ACCESSES &&
	    (!numerator->resource || optional_compare(numerator->resource, denominator->resource)))
		return false;
	return !strcmp(mode_of(numerator), mode_of(denominator));
}

static int add_ratio(const struct snapshot *snapshot, struct ratio ratio, struct ratios *ratios)
{
	const struct event_info *event = &snapshot->events.items[ratio.numerator];
	const char *resource = event->meaning == MEANING_MISSES ? event->resource : "";

	snprintf(ratio.name, sizeof(ratio.name), "%.72s%s%s", resource ?: event->name,
		 rules[ratio.kind].name, resource ? mode_of(event) : "");
	ARRAY_EACH(known, &ratios->list)
		if (!strcmp(known->name, ratio.name))
			return 0;
	return ARRAY_ADD(&ratios->list, ratio);
}

int ratios_find(const struct snapshot *snapshot, struct ratios *ratios)
{
	const struct event_info *events = snapshot->events.items;

	for (size_t above = 0; above < snapshot->events.count; above++) {
		for (enum ratio_kind kind = 0; kind < LENGTH(rules); kind++) {
			struct ratio ratio = {.kind = kind, .numerator = above};

			if (events[above].reason || events[above].meaning != rules[kind].numerator)
				continue;
			for (; ratio.denominator < snapshot->events.count; ratio.denominator++)
				if (divides(&rules[kind], &events[above],
					    &events[ratio.denominator]) &&
				    add_ratio(snapshot, ratio, ratios))
					return -ENOMEM;
		}
	}
	return 0;
}

void ratios_free(struct ratios *ratios)
{
	ARRAY_FREE(&ratios->list);
}

struct figure ratio_of(const struct ratio *ratio, const struct count *counts)
{
	struct figure figure = figure_divide(figure_of(count_at(counts, ratio->numerator)),
					     figure_of(count_at(counts, ratio->denominator)));

	if (figure.at_least ||
	    (rules[ratio->kind].denominator == MEANING_ACCESSES && figure.value > 1))
		return (struct figure){.value = NAN};
	if (ratio->kind == RATIO_HITS)
		figure.value = 1 - figure.value;
	if (ratio->kind == RATIO_MPKI)
		figure = figure_scale(figure, 1000);
	return figure;
}

struct figure ratio_of_region(const struct ratio *ratio, const struct region_row *row)
{
	struct figure figure = ratio_of(ratio, region_best(row).total);

	if (isnan(figure.value) && region_is_estimated(row)) {
		figure = ratio_of(ratio, row->total);
		figure.estimated = true;
	}
	return figure;
}

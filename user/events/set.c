/* A parsed set of events: what it holds, and what it turns out to lack. */
#include "events/event.h"

#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void event_refuse(struct event *event, const char *format, ...)
{
	va_list arguments;

	if (!event_available(event))
		return;
	va_start(arguments, format);
	vsnprintf(event->reason, sizeof(event->reason), format, arguments);
	va_end(arguments);
}

void event_set_free(struct event_set *set)
{
	if (set)
		ARRAY_FREE(&set->events);
	free(set);
}

const struct slot_layout *event_set_layout(const struct event_set *set)
{
	return &set->layout;
}

int event_set_drop_source(struct event_set *set, enum source source, const char *reason)
{
	ARRAY_EACH(event, &set->events)
		if ((event->added | event->subtracted) & SOURCE_BIT(source))
			event_refuse(event, "%s", reason);
	return 0;
}

int event_set_drop_counter(struct event_set *set, unsigned counter, const char *reason)
{
	ARRAY_EACH(event, &set->events)
		for (unsigned i = 0; i < event->term_count; i++)
			if (event->terms[i].index == counter)
				event_refuse(event, "%s", reason);
	return 0;
}

void event_set_sample_counters(struct event_set *set, unsigned frequency, const char *reason)
{
	set->frequency = frequency;
	for (unsigned i = 0; i < set->layout.counter_count; i++)
		if (!set->counters[i].core && set->counters[i].on[0].type != PERF_TYPE_SOFTWARE)
			event_set_drop_counter(set, i, reason);
}

/* Leaves NULL for a text that is absent or empty. */
static bool copy_text(char **copy, const char *text)
{
	return !text || !*text || (*copy = strdup(text));
}

static constexpr unsigned FAULT_SOURCES =
	SOURCE_BIT(SOURCE_MINOR_FAULTS) | SOURCE_BIT(SOURCE_MAJOR_FAULTS) |
	SOURCE_BIT(SOURCE_USER_TRAPS) | SOURCE_BIT(SOURCE_KERNEL_TRAPS) |
	SOURCE_BIT(SOURCE_FAULT_TIME);

int event_set_describe(const struct event_set *set, struct snapshot *snapshot)
{
	for (size_t i = 0; i < set->events.count; i++) {
		const struct event *event = &set->events.items[i];
		struct event_info *info = ARRAY_PUSH(&snapshot->events);

		if (!info)
			return -ENOMEM;
		info->unit = event->unit;
		info->meaning = event->meaning;
		info->is_page_fault = event->added & FAULT_SOURCES;
		info->asked = event->asked;
		if (!copy_text(&info->name, event->name) ||
		    !copy_text(&info->resource, event->subject) ||
		    !copy_text(&info->counted, event_available(event) ? event->counted : nullptr) ||
		    !copy_text(&info->reason, event->reason))
			return -ENOMEM;
	}
	return 0;
}

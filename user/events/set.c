/* A parsed set of events: what it holds, and what it turns out to lack. */
#include "events/event.h"

#include "base/cleanup.h"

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

void event_lose_core(struct event *event, unsigned core, const char *reason)
{
	bool has_core = false;

	for (unsigned i = 0; i < event->term_count; i++)
		counter_keep_cores(&event->terms[i].counter, ~(1U << core));
	for (unsigned other = 0; other < CORE_TYPE_LIMIT; other++)
		has_core |= event->terms[0].counter.on[other].present;
	if (!has_core)
		event_refuse(event, "%s", reason);
}

void event_remark(struct event *event, const char *remark)
{
	size_t used = strlen(event->counted);

	snprintf(event->counted + used, sizeof(event->counted) - used, "%s%s", used ? "; " : "",
		 remark);
}

void event_set_free(struct event_set *set)
{
	if (set)
		ARRAY_FREE(&set->events);
	free(set);
}

size_t event_set_count(const struct event_set *set)
{
	return set->events.count;
}

const struct slot_layout *event_set_layout(const struct event_set *set)
{
	return &set->layout;
}

struct counter *event_add_term(struct event *event, bool core)
{
	struct counter *counter = &event->terms[event->term_count++].counter;

	counter->core = core;
	return counter;
}

struct event_set *event_set_copy(const struct event_set *set)
{
	struct event_set *copy = malloc(sizeof(*copy));
	int status = 0;

	if (!copy)
		return nullptr;
	*copy = *set;
	copy->events = (typeof(copy->events)){};
	ARRAY_EACH(event, &set->events)
		status = status ?: ARRAY_ADD(&copy->events, *event);
	if (!status)
		return copy;
	event_set_free(copy);
	return nullptr;
}

static unsigned counters_of(const struct event *event)
{
	unsigned counters = 0;

	for (unsigned i = 0; i < event->term_count; i++)
		counters |= 1U << event->terms[i].index;
	return counters;
}

bool event_needs(const struct event *event, struct totals_mask totals)
{
	return ((event->added | event->subtracted) & totals.sources) ||
	       (counters_of(event) & totals.counters);
}

void event_set_drop(struct event_set *set, struct totals_mask missing, const char *reason)
{
	ARRAY_EACH(event, &set->events)
		if (event_needs(event, missing))
			event_refuse(event, "%s", reason);
}

/* A group counts only while its leader does, so a leader stays with any member that does. */
static unsigned unasked_counters(const struct event_set *set)
{
	unsigned unasked = 0, asked = 0;
	bool has_asked_member = false;

	ARRAY_EACH(event, &set->events)
		if (event_available(event))
			*(event->asked ? &asked : &unasked) |= counters_of(event);
	for (unsigned i = set->layout.counter_count; i--;) {
		has_asked_member |= asked >> i & 1;
		if (set->layout.counters[i].running != SLOT_NONE)
			asked |= (unsigned)TAKE_OR(has_asked_member, false) << i;
	}
	return unasked & ~asked;
}

struct totals_mask event_set_needing_hooks(const struct event_set *set, enum hook_group group)
{
	bool has_light_markers = set->frequency;
	struct totals_mask totals = {};

	for (enum source source = 0; source < SOURCE_COUNT; source++)
		if (SOURCES[source].hook == group ||
		    (has_light_markers && SOURCES[source].light_hook == group))
			totals.sources |= SOURCE_BIT(source);
	if (group == HOOKS_SWITCH)
		totals.counters = (1U << set->layout.counter_count) - 1;
	else if (group == HOOKS_COUNTERS && !has_light_markers)
		totals.counters = unasked_counters(set);
	return totals;
}

static bool misses_a_core(const struct pmu_host *host, const struct counter *counter)
{
	for (unsigned core = 0; counter->core && core < host->core_count; core++)
		if (!counter->on[core].present && pmu_first_cpu(host, core) >= 0)
			return true;
	return false;
}

void event_set_use_light_markers(struct event_set *set)
{
	struct totals_mask missing = {};

	set->frequency = SAMPLE_FREQUENCY;
	for (enum source source = 0; source < SOURCE_COUNT; source++)
		if (SOURCES[source].needs_exact_markers)
			missing.sources |= SOURCE_BIT(source);
	for (unsigned i = 0; i < set->layout.counter_count; i++)
		if (!set->counters[i].core && set->counters[i].on[0].type != PERF_TYPE_SOFTWARE)
			missing.counters |= 1U << i;
	event_set_drop(set, missing, "light markers cannot tell whose it is; use --markers exact");
	for (unsigned i = 0; i < set->layout.counter_count; i++)
		if (misses_a_core(&set->host, &set->counters[i]))
			event_set_drop(
				set, (struct totals_mask){.counters = 1U << i},
				"light markers need it on every type of core; use --markers exact");
}

/* Leaves NULL for a text that is absent or empty. */
static bool copy_text(char **copy, const char *text)
{
	return !text || !*text || (*copy = strdup(text));
}

int event_set_describe(const struct event_set *set, struct snapshot *snapshot)
{
	for (size_t i = 0; i < set->events.count; i++) {
		const struct event *event = &set->events.items[i];
		struct event_info *info = ARRAY_PUSH(&snapshot->events);

		if (!info)
			return -ENOMEM;
		info->unit = event->unit;
		info->meaning = event->meaning;
		info->asked = event->asked;
		if (!copy_text(&info->name, event->name) ||
		    !copy_text(&info->resource, event->resource) ||
		    !copy_text(&info->counted, event_available(event) ? event->counted : nullptr) ||
		    !copy_text(&info->reason, event->reason))
			return -ENOMEM;
	}
	return 0;
}

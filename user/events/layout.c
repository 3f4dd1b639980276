/* Which slot holds what, and which counters are scheduled together. */
#include "events/event.h"

#include <string.h>

struct group {
	unsigned count;
	struct counter counters[COUNTER_LIMIT];
};

struct packing {
	const struct pmu_host *host;
	unsigned group_count;
	struct group groups[COUNTER_LIMIT];
	int group_of[EVENT_LIMIT]; /* -1 until the event is placed */
};

static bool same_counter(const struct counter *a, const struct counter *b)
{
	for (unsigned core = 0; core < CORE_TYPE_LIMIT; core++) {
		const struct encoding *x = &a->on[core], *y = &b->on[core];

		if (x->present != y->present || x->type != y->type ||
		    memcmp(x->config, y->config, sizeof(x->config)) != 0)
			return false;
	}
	return a->mode == b->mode;
}

static bool same_pmus(const struct counter *a, const struct counter *b)
{
	for (unsigned core = 0; core < CORE_TYPE_LIMIT; core++)
		if (a->on[core].present != b->on[core].present)
			return false;
	return a->core == b->core && (a->core || a->on[0].type == b->on[0].type);
}

static unsigned find_counter(const struct group *group, const struct counter *counter)
{
	unsigned i = 0;

	while (i < group->count && !same_counter(&group->counters[i], counter))
		i++;
	return i;
}

static bool add_counters(struct group *group, const struct event *event)
{
	for (unsigned i = 0; event && i < event->term_count; i++) {
		const struct counter *counter = &event->terms[i].counter;

		if (find_counter(group, counter) < group->count)
			continue;
		if (group->count == COUNTER_LIMIT ||
		    (group->count && !same_pmus(group->counters, counter)))
			return false;
		group->counters[group->count++] = *counter;
	}
	return true;
}

/*
 * Puts an event and its optional partner in the first group that still counts with them, so
 * that as many ratios as possible are over the same instants. Returns the group, or -1.
 */
static int place(struct packing *packing, const struct event *event, const struct event *partner)
{
	for (unsigned i = 0; i <= packing->group_count && i < COUNTER_LIMIT; i++) {
		struct group grown = packing->groups[i];
		bool fresh = i == packing->group_count;

		if (!add_counters(&grown, event) || !add_counters(&grown, partner))
			continue;

		/* Each event was tried alone when its name was resolved. */
		bool known = fresh ? !partner : grown.count == packing->groups[i].count;
		int code = known ? 0
				 : packing->host->try_group(packing->host, grown.counters,
							    grown.count);

		if (code && !(fresh && code == -EBUSY))
			continue;
		packing->groups[i] = grown;
		packing->group_count += fresh;
		return (int)i;
	}
	return -1;
}

static bool needs_counters(const struct event *event)
{
	return event_available(event) && event->term_count;
}

static bool form_ratio(const struct event *a, const struct event *b)
{
	if (a->meaning == MEANING_OTHER || b->meaning == MEANING_OTHER || a->meaning == b->meaning)
		return false;
	return a->resource && b->resource ? !strcmp(a->resource, b->resource)
					  : a->resource == b->resource;
}

static bool pack(struct packing *packing, const struct event *events, size_t count)
{
	int *group_of = packing->group_of;

	for (size_t i = 0; i < count; i++)
		group_of[i] = -1;
	for (size_t i = 0; i < count; i++) {
		if (!needs_counters(&events[i]))
			continue;
		for (size_t j = i + 1; j < count && group_of[i] < 0; j++)
			if (group_of[j] < 0 && needs_counters(&events[j]) &&
			    form_ratio(&events[i], &events[j]))
				group_of[i] = group_of[j] = place(packing, &events[i], &events[j]);
		if (group_of[i] < 0)
			group_of[i] = place(packing, &events[i], nullptr);
		if (group_of[i] < 0)
			return false;
	}
	return true;
}

static bool lay_out_group(struct event_set *set, const struct packing *packing, int index)
{
	const struct group *group = &packing->groups[index];
	struct slot_layout *layout = &set->layout;
	unsigned first = layout->counter_count;

	if (first + group->count > COUNTER_LIMIT ||
	    layout->slot_count + group->count + 2 > SLOT_LIMIT)
		return false;
	for (unsigned i = 0; i < group->count; i++) {
		set->counters[layout->counter_count] = group->counters[i];
		layout->counters[layout->counter_count++] =
			(struct counter_slots){.value = layout->slot_count++, .running = SLOT_NONE};
	}
	layout->counters[first].running = layout->slot_count;
	layout->slot_count += 2;

	ARRAY_EACH(event, &set->events) {
		if (packing->group_of[event - set->events.items] != index)
			continue;
		for (unsigned i = 0; i < event->term_count; i++)
			event->terms[i].index =
				first + find_counter(group, &event->terms[i].counter);
	}
	return true;
}

int event_set_lay_out(struct event_set *set, const struct event_options *options,
		      struct error *error)
{
	struct slot_layout *layout = &set->layout;
	struct packing packing = {.host = &set->host};
	unsigned sources = SOURCE_BIT(SOURCE_WALL) | SOURCE_BIT(SOURCE_PROBE);

	if (options->need_cpu_time)
		sources |= SOURCE_BIT(SOURCE_OFF_CPU);
	ARRAY_EACH(event, &set->events) {
		sources |= event->added | event->subtracted;
		if (needs_counters(event) && event_counts_probes_work(event))
			sources |= SOURCE_BIT(SOURCE_CALIBRATED_PROBE);
		if (needs_counters(event) && options->may_hook_returns &&
		    counter_sees_only_trampolines(&event->terms[0].counter))
			sources |= SOURCE_BIT(SOURCE_TRAMPOLINE_ENTRIES) |
				   SOURCE_BIT(SOURCE_TRAMPOLINE_EXITS);
	}
	for (enum wait_cause cause = 0; cause < WAIT_CAUSE_COUNT; cause++)
		if (sources & SOURCE_BIT(WAIT_SOURCES[cause]))
			sources |= SOURCE_BIT(SOURCE_OFF_CPU);
	for (unsigned source = 0; source < SOURCE_COUNT; source++)
		layout->of_source[source] =
			sources & SOURCE_BIT(source) ? layout->slot_count++ : SLOT_NONE;

	bool fits = pack(&packing, set->events.items, set->events.count);

	for (unsigned i = 0; fits && i < packing.group_count; i++)
		fits = lay_out_group(set, &packing, (int)i);
	if (!fits)
		return error_set(error, -E2BIG,
				 "too many events: one run holds %d perf counters and %d totals\n"
				 "  measure them in several runs",
				 COUNTER_LIMIT, SLOT_LIMIT);
	return 0;
}

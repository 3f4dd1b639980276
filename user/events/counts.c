/* A difference of readings -> each event's figure. */
#include "events/event.h"

#include "base/numbers.h"

static const struct count unknown = {.value = COUNT_UNKNOWN, .share = 1};

static uint64_t sum_sources(const struct slot_layout *layout, const uint64_t *slots, unsigned set)
{
	uint64_t sum = 0;

	for (; set; set &= set - 1)
		sum += slots[layout->of_source[__builtin_ctz(set)]];
	return sum;
}

static unsigned running_slot(const struct slot_layout *layout, unsigned counter)
{
	while (layout->counters[counter].running == SLOT_NONE)
		counter--;
	return layout->counters[counter].running;
}

/* What the probes added to a counter, had it counted all the time. */
static uint64_t probes_part(const struct probe_rates *rates, unsigned value, unsigned running,
			    uint64_t probe_ns)
{
	double rate = rates->per_ns[value];

	/* The counter may have been multiplexed while it was calibrated. */
	if (rates->per_ns[running] > 0)
		rate *= 1 + rates->per_ns[running + 1] / rates->per_ns[running];
	return rate > 0 ? (uint64_t)(rate * (double)probe_ns + 0.5) : 0;
}

static struct count count_terms(const struct event_set *set, const struct event *event,
				const uint64_t *slots, const struct probe_rates *rates)
{
	const struct slot_layout *layout = &set->layout;
	/* An event's counters are all in one group. */
	unsigned running = running_slot(layout, event->terms[0].index);
	uint64_t running_ns = slots[running], missed_ns = slots[running + 1];
	uint64_t enabled_ns = running_ns + missed_ns, sums[2] = {};

	if (missed_ns && !running_ns)
		return unknown;
	for (const struct term *term = event->terms; term < event->terms + event->term_count;
	     term++) {
		unsigned slot = layout->counters[term->index].value;
		unsigned __int128 value = slots[slot];

		if (missed_ns)
			value = (value * enabled_ns + running_ns / 2) / running_ns;
		if (value >= COUNT_UNKNOWN / TERM_LIMIT)
			return unknown;
		if (rates && term->counter.mode & MODE_KERNEL)
			value = excess(value, probes_part(rates, slot, running, slots[SLOT_PROBE]));
		sums[term->negative] += value;
	}
	return (struct count){.value = excess(sums[false], sums[true]),
			      .share = set->frequency ? 0
				       : missed_ns    ? (double)running_ns / (double)enabled_ns
						      : 1};
}

static struct count count_event(struct counting counting, const struct event *event,
				const uint64_t *slots)
{
	const struct slot_layout *layout = &counting.events->layout;

	if (!event_available(event) || event_needs(event, counting.missing))
		return unknown;
	if (event->term_count)
		return count_terms(counting.events, event, slots, counting.rates);
	return (struct count){.value = excess(sum_sources(layout, slots, event->added),
					      sum_sources(layout, slots, event->subtracted)),
			      .share = 1};
}

struct count *event_counts(struct counting counting, const void *slots)
{
	const struct event_set *set = counting.events;
	struct count *counts = calloc(set->events.count, sizeof(*counts));

	for (size_t i = 0; counts && i < set->events.count; i++)
		counts[i] = count_event(counting, &set->events.items[i], slots);
	return counts;
}

/* A difference of readings -> each event's figure. */
#include "events/event.h"

#include "base/numbers.h"

#include <math.h>
#include <sys/param.h>

static const struct count unknown = {.value = COUNT_UNKNOWN, .share = 1};

/*
 * The `twins` benchmark checks the first.
 * A marker that only reads a clock can run wholly in the shadow of the code around it.
 */
static constexpr double PROBE_ERROR = 0.3;
static constexpr double MARKER_ERROR = 1;

/* Traps evict the program's own cache lines. This much of redis's commands has been due to that. */
static constexpr double DISTURBED_SHARE = 1.0 / 3;

static constexpr double TIME_SLICE_NS = 3e6;
static constexpr unsigned HAVE_PREEMPTIONS =
	SOURCE_BIT(SOURCE_WALL) | SOURCE_BIT(SOURCE_OFF_CPU) | SOURCE_BIT(SOURCE_RUNQUEUE);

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

/* What each ns of the probes added to a counter, had it counted all the time. */
static double probes_rate(const struct probe_rates *rates, unsigned value, unsigned running)
{
	double rate = rates->per_ns[value];

	/* The counter may have been multiplexed while it was calibrated. */
	if (rates->per_ns[running] > 0)
		rate *= 1 + rates->per_ns[running + 1] / rates->per_ns[running];
	return rate > 0 ? rate : 0;
}

/* 0 if it is not known. */
static uint64_t total_of(struct counting counting, const uint64_t *slots, enum source source)
{
	unsigned slot = counting.events->layout.of_source[source];

	return slot == SLOT_NONE || counting.missing.sources & SOURCE_BIT(source) ? 0 : slots[slot];
}

static double trampolines_part(struct counting counting, const uint64_t *slots, unsigned slot)
{
	return counting.rates->per_trampoline_entry[slot] *
		       (double)total_of(counting, slots, SOURCE_TRAMPOLINE_ENTRIES) +
	       counting.rates->per_trampoline_exit[slot] *
		       (double)total_of(counting, slots, SOURCE_TRAMPOLINE_EXITS);
}

static struct count count_terms(struct counting counting, const struct event *event,
				const uint64_t *slots)
{
	const struct event_set *set = counting.events;
	const struct probe_rates *rates = counting.rates;
	const struct slot_layout *layout = &set->layout;
	/* An event's counters are all in one group. */
	unsigned running = running_slot(layout, event->terms[0].index);
	uint64_t running_ns = slots[running], missed_ns = slots[running + 1];
	uint64_t enabled_ns = running_ns + missed_ns, sums[2] = {};
	/* A slow hit runs no more instructions than a quick one, but may miss more. */
	double taken_ns = (double)slots[SLOT_PROBE], bias = 0;
	double probe_ns = event_counts_probes_work(event)
				  ? (double)slots[layout->of_source[SOURCE_CALIBRATED_PROBE]]
				  : taken_ns;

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
		if (rates && term->counter.mode & MODE_KERNEL) {
			double rate = probes_rate(rates, slot, running);

			value = excess(value, (uint64_t)(rate * probe_ns + 0.5));
			bias += rate * (PROBE_ERROR * probe_ns + fabs(taken_ns - probe_ns));
		} else if (rates && counter_sees_only_trampolines(&term->counter)) {
			double part = trampolines_part(counting, slots, slot);

			value = excess(value, (uint64_t)llround(part));
			/* Its instructions are the same each time. Its cycles and misses are not.
			 */
			bias += event->meaning == MEANING_INSTRUCTIONS ? 0 : PROBE_ERROR * part;
		}
		sums[term->negative] += value;
	}
	return (struct count){.value = excess(sums[false], sums[true]),
			      .share = set->frequency ? 0
				       : missed_ns    ? (double)running_ns / (double)enabled_ns
						      : 1,
			      .bias = (float)bias};
}

/* The probes ran on a CPU, so they took at most the CPU time. That keeps the times adding up. */
static uint64_t probes_time(struct counting counting, const uint64_t *slots)
{
	return MIN(slots[SLOT_PROBE],
		   excess(slots[SLOT_WALL], total_of(counting, slots, SOURCE_OFF_CPU)));
}

double probes_bias_ns(struct counting counting, const uint64_t slots[SLOT_LIMIT])
{
	double probes_ns = (double)slots[SLOT_PROBE];
	uint64_t work_ns = excess(slots[SLOT_WALL],
				  total_of(counting, slots, SOURCE_OFF_CPU) + slots[SLOT_PROBE]);

	if (!counting.rates || counting.events->frequency)
		return MARKER_ERROR * probes_ns;
	return PROBE_ERROR * probes_ns + fmin(DISTURBED_SHARE * (double)work_ns, probes_ns);
}

/* Without the run queue's own total, this is a guess from the switches. */
static double preempted_ns(struct counting counting, const uint64_t *slots)
{
	double off_ns = (double)total_of(counting, slots, SOURCE_OFF_CPU);
	double preemptions = (double)total_of(counting, slots, SOURCE_INVOLUNTARY);
	double waits = (double)total_of(counting, slots, SOURCE_VOLUNTARY);

	if (!waits && preemptions)
		return off_ns;
	return (double)total_of(counting, slots, SOURCE_RUNQUEUE)
		       ?: preemptions * fmin(off_ns / fmax(preemptions + waits, 1), TIME_SLICE_NS);
}

double preemption_bias(struct counting counting, const uint64_t *slots)
{
	uint64_t cpu_ns = excess(slots[SLOT_WALL], total_of(counting, slots, SOURCE_OFF_CPU));

	return preempted_ns(counting, slots) *
	       fmin(2 * (double)slots[SLOT_PROBE] / (double)MAX(cpu_ns, 1), 1);
}

static struct count count_sources(struct counting counting, const struct event *event,
				  const uint64_t *slots)
{
	const struct slot_layout *layout = &counting.events->layout;
	unsigned others = event->subtracted & ~SOURCE_BIT(SOURCE_PROBE);
	struct count count = {.value = excess(sum_sources(layout, slots, event->added),
					      sum_sources(layout, slots, others)),
			      .share = 1};

	if (others != event->subtracted) {
		count.value = excess(count.value, probes_time(counting, slots));
		count.bias = (float)probes_bias_ns(counting, slots);
	}
	if (!counting.is_of_process && event->added & HAVE_PREEMPTIONS &&
	    !(others & SOURCE_BIT(SOURCE_OFF_CPU)))
		count.bias += (float)preemption_bias(counting, slots);
	return count;
}

static struct count count_event(struct counting counting, const struct event *event,
				const uint64_t *slots)
{
	if (!event_available(event) || event_needs(event, counting.missing))
		return unknown;
	if (event->term_count)
		return count_terms(counting, event, slots);
	return count_sources(counting, event, slots);
}

struct count *event_counts(struct counting counting, const void *slots)
{
	const struct event_set *set = counting.events;
	struct count *counts = calloc(set->events.count, sizeof(*counts));

	for (size_t i = 0; counts && i < set->events.count; i++)
		counts[i] = count_event(counting, &set->events.items[i], slots);
	return counts;
}

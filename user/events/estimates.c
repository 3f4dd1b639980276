#include "events/estimates.h"

#include "base/numbers.h"
#include "events/event.h"

#include <math.h>

struct slot_estimates slot_estimates_of(const struct event_set *set, const void *slots)
{
	unsigned off_cpu = set->layout.of_source[SOURCE_OFF_CPU];
	struct slot_estimates estimates = {};
	const uint64_t *sums = slots;

	for (unsigned slot = 0; slot < set->layout.slot_count; slot++)
		estimates.of[slot].value = (double)sums[slot];
	estimates.of[SLOT_WALL].value = (double)excess(
		sums[SLOT_WALL], sums[SLOT_PROBE] + (off_cpu == SLOT_NONE ? 0 : sums[off_cpu]));
	return estimates;
}

struct slot_estimates slot_estimates_of_calls(struct counting counting, const void *slots)
{
	unsigned off_cpu = counting.events->layout.of_source[SOURCE_OFF_CPU];
	struct slot_estimates estimates = slot_estimates_of(counting.events, slots);

	estimates.of[SLOT_WALL].bias = probes_bias_ns(counting, slots);
	if (off_cpu != SLOT_NONE)
		estimates.of[off_cpu].bias = preemption_bias(counting, slots);
	return estimates;
}

uint64_t slots_that_took_turns(const struct event_set *set, const void *slots)
{
	const uint64_t *sums = slots;
	uint64_t found = 0;
	bool has_missed = false;

	for (unsigned i = 0; i < set->layout.counter_count; i++) {
		struct counter_slots counter = set->layout.counters[i];

		if (counter.running != SLOT_NONE)
			has_missed = sums[counter.running + 1] > sums[counter.running] / 100;
		found |= (uint64_t)has_missed << counter.value;
	}
	return found;
}

double slot_probes_part(struct counting counting, unsigned slot, double probe_ns)
{
	const struct event_set *set = counting.events;

	for (unsigned i = 0; counting.rates && i < set->layout.counter_count; i++)
		if (set->layout.counters[i].value == slot && set->counters[i].mode & MODE_KERNEL)
			return fmax(counting.rates->per_ns[slot], 0) * probe_ns;
	return 0;
}

static void add_error(struct slot_estimate *sum, const struct slot_estimate *part)
{
	sum->variance += part->variance;
	sum->bias += part->bias;
	sum->is_unknown |= part->is_unknown;
	sum->at_least |= part->at_least;
}

static double width_of(const struct slot_estimate *estimate)
{
	return hypot(DEVIATIONS_AT_95 * sqrt(estimate->variance), estimate->bias);
}

/*
 * A bound is shown less its error. No part is below 0, so a sum's bound is at least the sum of its
 * parts' bounds, however wide the error of one of them.
 */
static void narrow_bound(struct slot_estimate *sum, const struct slot_estimate *a,
			 const struct slot_estimate *b)
{
	double most = fmin(width_of(a), fmax(a->value, 0)) + fmin(width_of(b), fmax(b->value, 0));
	double width = width_of(sum);

	if (!sum->at_least || width <= most)
		return;
	sum->variance *= pow(most / width, 2);
	sum->bias *= most / width;
}

static struct slot_estimate error_of(const struct slot_layout *layout, const struct event *event,
				     const struct slot_estimates *estimates)
{
	unsigned sources = (event->added | event->subtracted) & ~SOURCE_BIT(SOURCE_PROBE);
	unsigned off_cpu = layout->of_source[SOURCE_OFF_CPU];
	struct slot_estimate sum = {};

	/* The clock brings the time off the CPU with it, unless the event takes that out. */
	if (event->added & SOURCE_BIT(SOURCE_WALL))
		sources ^= SOURCE_BIT(SOURCE_OFF_CPU);
	for (; sources; sources &= sources - 1) {
		unsigned slot = layout->of_source[__builtin_ctz(sources)];

		if (slot != SLOT_NONE)
			add_error(&sum, &estimates->of[slot]);
	}
	for (unsigned i = 0; i < event->term_count; i++)
		add_error(&sum, &estimates->of[layout->counters[event->terms[i].index].value]);
	if (event->added & SOURCE_BIT(SOURCE_WALL) &&
	    !(event->subtracted & SOURCE_BIT(SOURCE_OFF_CPU)) && off_cpu != SLOT_NONE)
		narrow_bound(&sum, &estimates->of[SLOT_WALL], &estimates->of[off_cpu]);
	return sum;
}

struct count *event_estimates(struct counting counting, const struct slot_estimates *estimates)
{
	const struct event_set *set = counting.events;
	unsigned off_cpu = set->layout.of_source[SOURCE_OFF_CPU];
	uint64_t slots[SLOT_LIMIT] = {};
	struct count *counts;

	for (unsigned slot = 0; slot < set->layout.slot_count; slot++)
		slots[slot] = (uint64_t)fmin(fmax(round(estimates->of[slot].value), 0), 0x1p62);
	slots[SLOT_WALL] += slots[SLOT_PROBE] + (off_cpu == SLOT_NONE ? 0 : slots[off_cpu]);
	counts = event_counts(counting, slots);
	for (size_t i = 0; counts && i < set->events.count; i++) {
		struct slot_estimate error;

		if (counts[i].value == COUNT_UNKNOWN)
			continue;
		error = error_of(&set->layout, &set->events.items[i], estimates);
		counts[i].noise = (float)(DEVIATIONS_AT_95 * sqrt(error.variance));
		counts[i].bias = (float)error.bias;
		counts[i].at_least = error.at_least;
		if (error.is_unknown)
			counts[i] = (struct count){.value = COUNT_UNKNOWN, .share = 1};
	}
	return counts;
}

void slot_estimate_add(struct slot_estimate *sum, struct slot_estimate part, double share)
{
	sum->value += share * part.value;
	sum->variance += fabs(share) * part.variance;
	sum->bias += fabs(share) * part.bias;
	sum->at_least |= part.at_least;
}

#include "results/scaling.h"

#include "base/cleanup.h"

#include <math.h>

static constexpr uint64_t OWN_SAMPLES_LEAST = 30;
/* A difference of more standard deviations is not by chance, as for faults that had no trap. */
static constexpr double DEVIATIONS_MOST = 4;
/* A region that no sample fell in may have had this many. */
static constexpr double UNSEEN_SAMPLES = 1.5;

/*
 * A thread goes to sleep and wakes with interrupts off, so a sample that is due then lands in the
 * next task. That is at most so much CPU time for each wait.
 */
static constexpr double SWITCH_MOST_NS = 15000;

static void add_sum(struct slot_sum *sum, struct slot_sum part)
{
	sum->value += part.value;
	sum->variance += part.variance;
	sum->switches += part.switches;
}

static void add_scaling(struct scaling *sum, const struct scaling *part)
{
	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		sum->of[slot].total += part->of[slot].total;
		add_sum(&sum->of[slot].sampled, part->of[slot].sampled);
	}
}

/* The difference goes to the paths by their variance, so those that were not sampled stay exact. */
static void solve(struct scaling *scaling, const struct stack_sums *stacks)
{
	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		struct slot_scaling *of = &scaling->of[slot];
		double missing = of->total - of->sampled.value;
		double in_switches = fmin(fmax(missing, 0), SWITCH_MOST_NS * of->sampled.switches);
		double difference = missing - in_switches;
		/* A timer loses samples while the host has the CPU, and a counter as its period
		 * changes. */
		bool is_by_chance =
			slot == SLOT_WALL || stacks->slices[slot] ||
			(stacks->counter_slots >> slot & 1 && of->sampled.value > of->total / 2) ||
			fabs(difference) <= DEVIATIONS_MOST * sqrt(of->sampled.variance);

		of->switch_ns = in_switches > 0 ? in_switches / of->sampled.switches : 0;
		/* Idle threads' waits at the edges of the sampling would swamp a difference by
		 * chance. */
		if (stacks->wait_slots >> slot & 1)
			of->unexplained = is_by_chance ? 0 : fmax(difference, 0);
		else if (is_by_chance && of->sampled.variance > 0)
			of->gain = difference / of->sampled.variance;
		else
			of->unexplained = fmax(difference, 0);
	}
}

int scalings_find(const struct result_inputs *inputs, const struct deltas *deltas,
		  struct scalings *scalings)
{
	size_t index;

	*scalings = (struct scalings){
		.own = calloc(deltas->aggregates.count + 1, sizeof(struct scaling))};
	if (!scalings->own)
		return -ENOMEM;
	ARRAY_EACH(path, &inputs->stacks->paths) {
		if (!deltas_find_aggregate(deltas, path->aggregate, &index))
			continue;
		scalings->own[index].cpu_samples += path->cpu_samples;
		for (int slot = 0; slot < SLOT_LIMIT; slot++)
			add_sum(&scalings->own[index].of[slot].sampled, path->sums.of[slot]);
	}
	for (index = 0; index < deltas->aggregates.count; index++) {
		struct slot_estimates totals = slot_estimates_of(
			inputs->events, deltas->aggregates.items[index].totals.with_stacks);

		for (int slot = 0; slot < SLOT_LIMIT; slot++)
			scalings->own[index].of[slot].total =
				fmax(totals.of[slot].value -
					     slot_probes_part(counting_for(inputs, nullptr), slot,
							      totals.of[SLOT_PROBE].value),
				     0);
		if (scaling_is_pooled(scalings, index))
			add_scaling(&scalings->pool, &scalings->own[index]);
		solve(&scalings->own[index], inputs->stacks);
	}
	solve(&scalings->pool, inputs->stacks);
	return 0;
}

void scalings_free(struct scalings *scalings)
{
	free(TAKE(scalings->own));
}

bool scaling_is_pooled(const struct scalings *scalings, size_t aggregate)
{
	return scalings->own[aggregate].cpu_samples < OWN_SAMPLES_LEAST;
}

const struct scaling *scaling_of(const struct scalings *scalings, size_t aggregate)
{
	return scaling_is_pooled(scalings, aggregate) ? &scalings->pool : &scalings->own[aggregate];
}

struct slot_estimate scaling_apply(const struct slot_scaling *scaling, struct slot_sum sum,
				   unsigned slices)
{
	double scaled = fmax(sum.value + scaling->gain * sum.variance, 0);
	double switches_ns = scaling->switch_ns * sum.switches;
	struct slot_estimate estimate = {.value = scaled + switches_ns, .variance = sum.variance};
	double factor = sum.value > 0 ? scaled / sum.value : 1;
	double weight = scaling->sampled.variance / fmax(scaling->sampled.value, 1);

	if (scaling->gain != 0)
		estimate.variance *=
			factor * factor * fmax(1 - sum.variance / scaling->sampled.variance, 0);
	estimate.variance += pow(UNSEEN_SAMPLES * weight, 2) + pow(switches_ns / 3, 2);
	/* A burst can leave a counter with a period of more than all its events. */
	estimate.variance = fmin(estimate.variance,
				 pow(fmax(scaling->total, estimate.value) / DEVIATIONS_AT_95, 2));
	/* At worst, each slice of time holds only one region's events. */
	if (slices)
		estimate.variance +=
			estimate.value * fmax(scaling->total - estimate.value, 0) / slices;
	return estimate;
}

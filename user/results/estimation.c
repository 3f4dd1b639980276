#include "results/estimation.h"

#include "results/hidden_calls.h"
#include "results/tail_evidence.h"
#include "results/windows.h"

#include <math.h>

/* The samples of a timer or a counter skid, and their interrupts do work of their own. */
static constexpr double SKID_BIAS = 0.02;

/* A counter that took turns has no exact total to scale its samples to. */
static uint64_t slots_from_stacks(const struct attributions *attributions, size_t aggregate)
{
	const struct result_inputs *inputs = attributions->inputs;

	return inputs->stacks->slots &
	       ~slots_that_took_turns(inputs->events,
				      attributions->processes[aggregate].totals->with_stacks);
}

/* For all keys together, with the whole error as `bias`. */
static struct slot_estimates sum_windows(const struct estimation *estimation)
{
	const struct attribution *attribution = estimation->attribution;
	double missed =
		coverage_uncounted(inputs_of(estimation), estimation->process, attribution->region);
	struct slot_estimates sum = {};

	ARRAY_EACH(tally, &attribution->tallies) {
		struct slot_estimates part =
			windows_scale(inputs_of(estimation), *tally, (*tally)->sampled.sums.total);

		for (int slot = 0; slot < SLOT_LIMIT; slot++) {
			const struct slot_estimate *of = &part.of[slot];

			sum.of[slot].value += of->value;
			sum.of[slot].bias +=
				hypot(of->bias, DEVIATIONS_AT_95 * sqrt(of->variance)) +
				2 * missed * of->value;
			sum.of[slot].at_least |= of->at_least || missed > MISSED_MOST;
		}
	}
	return sum;
}

static void judge_tail_calls(struct estimation *estimation)
{
	const struct result_inputs *inputs = inputs_of(estimation);
	const struct attribution *attribution = estimation->attribution;
	struct slot_estimates windows = sum_windows(estimation);
	struct slot_estimates process =
		slot_estimates_of(inputs->events, estimation->process->totals->total);

	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		double sampled = attribution->total.of[slot].value;
		double scale = sampled > 0 ? estimation->total.of[slot].value / sampled : 1;
		struct tail_evidence evidence = {
			.doubtful = scale * attribution->doubtful.of[slot].value,
			.guessed = scale * attribution->guessed.of[slot].value,
			.doubtful_self = scale * attribution->doubtful_self.of[slot].value,
			.process = process.of[slot].value,
			.windows = windows.of[slot],
			.is_wait = inputs->stacks->wait_slots >> slot & 1,
			.has_pointer_jump = attribution->region->has_pointer_jump,
		};

		tail_evidence_apply(&evidence, &estimation->total.of[slot],
				    &estimation->self.of[slot]);
	}
}

static struct slot_estimates scale_stacks(const struct estimation *estimation,
					  const struct slot_sums *sums)
{
	const struct attributions *attributions = estimation->attributions;
	size_t aggregate = estimation->attribution->aggregate;
	const struct scaling *scaling = scaling_of(&attributions->scalings, aggregate);
	const struct scaling *own = &attributions->scalings.own[aggregate];
	struct slot_estimates scaled;

	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		/* The region may have been in the part of a stack that is missing. */
		double hidden = attributions->of_processes[aggregate].truncated.of[slot].value -
				estimation->attribution->truncated.of[slot].value;

		scaled.of[slot] = scaling_apply(&scaling->of[slot], sums->of[slot],
						attributions->inputs->stacks->slices[slot]);
		scaled.of[slot].bias = fmax(hidden, 0) + fmin(scaling->of[slot].unexplained,
							      own->of[slot].unexplained);
		if (slot == SLOT_WALL || attributions->inputs->stacks->counter_slots >> slot & 1)
			scaled.of[slot].bias += SKID_BIAS * scaled.of[slot].value;
		/* Where the process has had none of an event, nor has the region. */
		if (!own->of[slot].total && !sums->of[slot].value)
			scaled.of[slot] = (struct slot_estimate){};
	}
	return scaled;
}

struct slot_estimates estimation_weigh_key(const struct estimation *estimation,
					   const struct tally *tally)
{
	struct slot_estimates weights =
		slot_estimates_of(inputs_of(estimation)->events, tally->sampled.sums.total);

	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		double mean = estimation->mean.of[slot].value;

		weights.of[slot].value = windows_calls(tally) *
					 (mean > 0 ? (weights.of[slot].value + mean) /
							     ((double)tally->sampled.completed + 1)
						   : 1);
	}
	return weights;
}

static void weigh_keys(struct estimation *estimation)
{
	uint64_t sums[SLOT_LIMIT] = {}, timed = 0;

	ARRAY_EACH(tally, &estimation->attribution->tallies) {
		timed += (*tally)->sampled.completed;
		estimation->other_calls += windows_calls(*tally);
		estimation->exact_self_ns += (double)((*tally)->sums.self[SLOT_WALL] -
						      (*tally)->sampled.sums.self[SLOT_WALL]);
		for (int slot = 0; slot < SLOT_LIMIT; slot++)
			sums[slot] += (*tally)->sampled.sums.total[slot];
	}
	estimation->mean = slot_estimates_of(inputs_of(estimation)->events, sums);
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		estimation->mean.of[slot].value /= fmax((double)timed, 1);
	ARRAY_EACH(tally, &estimation->attribution->tallies) {
		struct slot_estimates weights = estimation_weigh_key(estimation, *tally);

		for (int slot = 0; slot < SLOT_LIMIT; slot++)
			estimation->weights.of[slot].value += weights.of[slot].value;
	}
}

static bool has_children(const struct attribution *attribution)
{
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		if (attribution->children.of[slot].value > 0 ||
		    attribution->timed_children.of[slot].value > 0)
			return true;
	return false;
}

/* Those of the row's slots that stacks give. */
static uint64_t stack_slots_of(const struct attributions *attributions,
			       const struct attribution *attribution)
{
	const struct process_facts *process = &attributions->processes[attribution->aggregate];
	const struct region *region = attribution->region;

	/* Those of Go are left to goroutines.c. */
	if (!region->is_on_stacks || region->is_go)
		return 0;
	if (process->totals->with_stacks[SLOT_WALL] &&
	    !coverage_is_exact(attributions->inputs, process, region))
		return slots_from_stacks(attributions, attribution->aggregate);
	return attribution->has_missed_calls ? attributions->inputs->stacks->wait_slots : 0;
}

void estimation_charge_callers(const struct attributions *attributions,
			       const struct attribution *attribution)
{
	uint64_t slots = stack_slots_of(attributions, attribution);

	ARRAY_EACH(each, &attribution->tallies) {
		const struct tally *tally = *each;
		struct slot_estimates used;

		if (!tally->unseen || !tally->sampled.completed)
			continue;
		used = windows_scale(attributions->inputs, tally, tally->sampled.sums.total);
		ARRAY_EACH(caller, &tally->callers) {
			struct attribution *parent =
				caller->is_sampled && caller->region &&
						caller->region != tally->region
					? attributions_lookup(attributions, tally->aggregate,
							      caller->region)
					: nullptr;
			double share = (double)caller->calls / (double)tally->sampled.calls *
				       tally->unseen->calls / windows_calls(tally);

			for (int slot = 0; parent && slot < SLOT_LIMIT; slot++)
				if (slot != SLOT_PROBE && !(slots >> slot & 1))
					slot_estimate_add(&parent->timed_children.of[slot],
							  used.of[slot], share);
		}
	}
}

bool estimation_begin(const struct attributions *attributions,
		      const struct attribution *attribution, struct estimation *estimation)
{
	const struct process_facts *process = &attributions->processes[attribution->aggregate];
	struct slot_estimates whole;

	if (coverage_is_exact(attributions->inputs, process, attribution->region) &&
	    !attribution->has_missed_calls && !has_children(attribution) &&
	    !coverage_samples_goroutines(attributions->inputs->request, attribution->region))
		return false;
	*estimation = (struct estimation){attributions, attribution, process,
					  .slots = stack_slots_of(attributions, attribution)};
	if (has_children(attribution))
		estimation->children = scale_stacks(estimation, &attribution->children);
	estimation->total = scale_stacks(estimation, &attribution->total);
	estimation->self = scale_stacks(estimation, &attribution->self);
	judge_tail_calls(estimation);
	whole = slot_estimates_of(attributions->inputs->events, process->totals->total);
	hidden_calls_allow(attributions->inputs, attribution, &whole, &estimation->total);
	hidden_calls_allow(attributions->inputs, attribution, &whole, &estimation->self);
	weigh_keys(estimation);
	return true;
}

struct count *estimation_of_outside(const struct attributions *attributions, size_t aggregate)
{
	const struct estimation estimation = {
		attributions, .attribution = &(struct attribution){.aggregate = aggregate}};
	struct slot_estimates outside =
		scale_stacks(&estimation, &attributions->of_processes[aggregate].outside);
	uint64_t slots = slots_from_stacks(attributions, aggregate);

	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		outside.of[slot].is_unknown = !(slots >> slot & 1);
	return event_estimates(counting_for(attributions->inputs, nullptr), &outside);
}

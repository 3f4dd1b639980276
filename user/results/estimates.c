#include "results/estimates.h"

#include "bpf/buckets.h"
#include "results/tail_evidence.h"

#include <math.h>

/* The samples of a timer or a counter skid, and their interrupts do work of their own. */
static constexpr double SKID_BIAS = 0.02;

static constexpr double RARE_SHARE = 0.05;

static const struct result_inputs *inputs_of(const struct estimation *estimation)
{
	return estimation->attributions->inputs;
}

static unsigned off_cpu_slot(const struct estimation *estimation)
{
	return event_set_layout(inputs_of(estimation)->events)->of_source[SOURCE_OFF_CPU];
}

/* A counter that took turns has no exact total to scale its samples to. */
static uint64_t slots_from_stacks(const struct attributions *attributions, size_t aggregate)
{
	const struct result_inputs *inputs = attributions->inputs;

	return inputs->stacks->slots &
	       ~slots_that_took_turns(inputs->events,
				      attributions->processes[aggregate].totals->with_stacks);
}

/* Those that were not probed exactly. */
static double other_calls(const struct tally *tally)
{
	return (double)tally->sampled.calls + (tally->unseen ? tally->unseen->calls : 0);
}

/* The squared coefficient of variation of the latencies. */
static double spread_of(const struct histogram *latency)
{
	double calls = 0, sum = 0, squares = 0;

	ARRAY_EACH(bucket, &latency->buckets) {
		double ns = (double)bucket_floor(bucket->index + 1);

		calls += (double)bucket->count;
		sum += (double)bucket->count * ns;
		squares += (double)bucket->count * ns * ns;
	}
	return calls > 1 ? squares * calls / (sum * sum) - 1 + 1 / calls : 1;
}

/* What the other calls used, if they were like those that windows timed. */
static struct slot_estimates scale_windows(const struct estimation *estimation,
					   const struct tally *tally, const uint64_t *sums)
{
	const struct result_inputs *inputs = inputs_of(estimation);
	struct slot_estimates scaled =
		slot_estimates_of_calls(counting_for(inputs, tally->region), sums);
	double timed = (double)tally->sampled.completed, calls = other_calls(tally);
	double factor = timed ? calls / timed : 1, share = fmax(calls, 1);
	double noise = tally->unseen ? tally->unseen->noise / DEVIATIONS_AT_95 / share : 0;
	double bias = tally->unseen ? tally->unseen->bias / share : 0;
	double spread = spread_of(&tally->sampled.latency) / fmax(timed, 1);

	for (unsigned slot = 0; slot < SLOT_LIMIT; slot++) {
		struct slot_estimate *of = &scaled.of[slot];
		double events = of->value + 1; /* even if none was seen, there may be some */

		of->value *= factor;
		of->variance = pow(of->value, 2) * (noise * noise + spread) +
			       factor * (factor - 1) * events;
		of->bias = of->bias * factor + of->value * bias;
		of->at_least = !timed && calls > 0;
	}
	return scaled;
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
			scale_windows(estimation, *tally, (*tally)->sampled.sums.total);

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

/* A key's weight is what its calls would have used. One with few timed calls is like the others. */
static struct slot_estimates weigh(const struct estimation *estimation, const struct tally *tally)
{
	struct slot_estimates weights =
		slot_estimates_of(inputs_of(estimation)->events, tally->sampled.sums.total);

	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		double mean = estimation->mean.of[slot].value;

		weights.of[slot].value = other_calls(tally) *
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
		estimation->other_calls += other_calls(*tally);
		estimation->exact_self_ns += (double)((*tally)->sums.self[SLOT_WALL] -
						      (*tally)->sampled.sums.self[SLOT_WALL]);
		for (int slot = 0; slot < SLOT_LIMIT; slot++)
			sums[slot] += (*tally)->sampled.sums.total[slot];
	}
	estimation->mean = slot_estimates_of(inputs_of(estimation)->events, sums);
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		estimation->mean.of[slot].value /= fmax((double)timed, 1);
	ARRAY_EACH(tally, &estimation->attribution->tallies) {
		struct slot_estimates weights = weigh(estimation, *tally);

		for (int slot = 0; slot < SLOT_LIMIT; slot++)
			estimation->weights.of[slot].value += weights.of[slot].value;
	}
}

static void add_estimate(struct slot_estimate *sum, struct slot_estimate part, double share)
{
	sum->value += share * part.value;
	sum->variance += fabs(share) * part.variance;
	sum->bias += fabs(share) * part.bias;
	sum->at_least |= part.at_least;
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

	/* A goroutine waits without its thread. */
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
	const struct estimation estimation = {attributions, .attribution = attribution};
	uint64_t slots = stack_slots_of(attributions, attribution);

	ARRAY_EACH(each, &attribution->tallies) {
		const struct tally *tally = *each;
		struct slot_estimates used;

		if (!tally->unseen || !tally->sampled.completed)
			continue;
		used = scale_windows(&estimation, tally, tally->sampled.sums.total);
		ARRAY_EACH(caller, &tally->callers) {
			struct attribution *parent =
				caller->is_sampled && caller->region &&
						caller->region != tally->region
					? attributions_lookup(attributions, tally->aggregate,
							      caller->region)
					: nullptr;
			double share = (double)caller->calls / (double)tally->sampled.calls *
				       tally->unseen->calls / other_calls(tally);

			for (int slot = 0; parent && slot < SLOT_LIMIT; slot++)
				if (slot != SLOT_PROBE && !(slots >> slot & 1))
					add_estimate(&parent->timed_children.of[slot],
						     used.of[slot], share);
		}
	}
}

bool estimation_begin(const struct attributions *attributions,
		      const struct attribution *attribution, struct estimation *estimation)
{
	const struct process_facts *process = &attributions->processes[attribution->aggregate];

	if (coverage_is_exact(attributions->inputs, process, attribution->region) &&
	    !attribution->has_missed_calls && !has_children(attribution))
		return false;
	*estimation = (struct estimation){attributions, attribution, process,
					  .slots = stack_slots_of(attributions, attribution)};
	if (has_children(attribution))
		estimation->children = scale_stacks(estimation, &attribution->children);
	estimation->total = scale_stacks(estimation, &attribution->total);
	estimation->self = scale_stacks(estimation, &attribution->self);
	judge_tail_calls(estimation);
	weigh_keys(estimation);
	return true;
}

/* Nothing tells the key of a long wait in a call that was not observed. */
static double share_of_key(const struct estimation *estimation, const struct tally *tally,
			   unsigned slot, double weight)
{
	const struct attribution *attribution = estimation->attribution;
	double all = estimation->weights.of[slot].value, rest = all > 0 ? 0 : 1;

	if (attribution->tallies.count == 1)
		return 1;
	if (all > 0 && (inputs_of(estimation)->stacks->wait_slots >> slot & 1) &&
	    attribution->long_wait_ns > 0)
		rest = fmin(attribution->long_wait_ns /
				    attribution->total.of[off_cpu_slot(estimation)].value,
			    1);
	return (tally->takes_rest ? rest : 0) + (rest < 1 ? (1 - rest) * weight / all : 0);
}

bool estimation_has_rest(const struct estimation *estimation, const struct tally *tally)
{
	return tally->takes_rest && estimation->slots &&
	       (estimation->attribution->long_wait_ns > 0 ||
		!estimation->weights.of[SLOT_WALL].value);
}

/* The share of the process's work in which the region may have run unseen. */
static double missed_share(const struct estimation *estimation, unsigned slot)
{
	const struct result_inputs *inputs = inputs_of(estimation);
	const struct region *region = estimation->attribution->region;
	double uncounted = coverage_uncounted(inputs, estimation->process, region);

	if (!(estimation->slots >> slot & 1))
		return uncounted;
	/* A copy of the code is in no file, so stacks do not know it either. */
	if (coverage_runs_copy(estimation->process, region))
		return 1;
	/* The budget waits for the stacks, but a new process does not. */
	return coverage_ran_unprobed(estimation->process, region)
		       ? fmin(uncounted, coverage_without_stacks(inputs, estimation->process))
		       : 0;
}

static void allow_for_missed(struct slot_estimate *estimate, double missed)
{
	if (missed > MISSED_MOST)
		estimate->at_least = true;
	else
		estimate->bias += 2 * missed * estimate->value;
}

/*
 * The first process that runs unprobed starts the stacks, and so has none itself. Its own total
 * limits what it has missed, and that keeps a sum with later processes an estimate.
 */
static void allow_for_slot(const struct estimation *estimation, unsigned slot,
			   struct slot_estimate *estimate)
{
	const struct result_inputs *inputs = inputs_of(estimation);
	const struct region *region = estimation->attribution->region;
	double missed = missed_share(estimation, slot);

	if (missed > MISSED_MOST && inputs->stacks->slots >> slot & 1 && region->is_on_stacks &&
	    !region->is_go && coverage_ran_unprobed(estimation->process, region) &&
	    !coverage_runs_copy(estimation->process, region))
		estimate->bias +=
			fmax(slot_estimates_of(inputs->events, estimation->process->totals->total)
					     .of[slot]
					     .value -
				     estimate->value,
			     0);
	else
		allow_for_missed(estimate, missed);
}

/* Stacks show that these waits were long, and not whether they were in the region. */
static double unplaced_wait_ns(const struct estimation *estimation, const struct tally *tally)
{
	size_t aggregate = estimation->attribution->aggregate;

	return other_calls(tally) > 0 && !tally->region->is_on_stacks
		       ? estimation->attributions->of_processes[aggregate].long_wait_ns /
				 (double)estimation->attribution->tallies.count
		       : 0;
}

/* A self from windows is without the children that were in the same window, and with the others. */
static void take_timed_children(const struct estimation *estimation, unsigned slot, bool is_sampled,
				struct slot_estimate *self)
{
	struct slot_estimate children = estimation->attribution->timed_children.of[slot];

	if (estimation->attribution->tallies.count > 1 ||
	    (is_sampled && !(estimation->slots >> slot & 1)))
		self->bias += fmin(children.value, fmax(self->value, 0));
	else
		add_estimate(self, children, -1);
}

static struct slot_estimates estimate_slots(const struct estimation *estimation,
					    const struct tally *tally, bool of_self)
{
	const uint64_t *all = of_self ? tally->sums.self : tally->sums.total;
	const uint64_t *sampled = of_self ? tally->sampled.sums.self : tally->sampled.sums.total;
	const struct slot_estimates *stacks = of_self ? &estimation->self : &estimation->total;
	struct slot_estimates windows = scale_windows(estimation, tally, sampled), sum;
	struct slot_estimates weights = weigh(estimation, tally);
	uint64_t exact[SLOT_LIMIT];

	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		exact[slot] = all[slot] - sampled[slot];
	sum = slot_estimates_of_calls(counting_for(inputs_of(estimation), tally->region), exact);
	for (unsigned slot = 0; slot < SLOT_LIMIT; slot++) {
		struct slot_estimate *of = &sum.of[slot];
		double share = share_of_key(estimation, tally, slot, weights.of[slot].value);

		if (estimation->slots >> slot & 1) {
			add_estimate(of, stacks->of[slot], share);
			/* Stacks leave out the probes, which event_estimates takes out of all. */
			of->value +=
				slot_probes_part(counting_for(inputs_of(estimation), tally->region),
						 slot, windows.of[SLOT_PROBE].value);
			/* The keys' shares are as uncertain as the windows. */
			of->variance += (1 - share) * pow(share * stacks->of[slot].value, 2) *
					fmin(windows.of[slot].variance /
						     fmax(pow(windows.of[slot].value, 2), 1),
					     1);
		} else {
			add_estimate(of, windows.of[slot], 1);
			of->bias += slot == off_cpu_slot(estimation)
					    ? unplaced_wait_ns(estimation, tally)
					    : 0;
			of->is_unknown = !tally->region->is_planned ||
					 (!of_self && tally->sampled.is_recursive);
		}
		if (of_self) {
			/* Nothing tells under which key the children ran. */
			double part = (double)exact[SLOT_WALL] / fmax(estimation->exact_self_ns, 1);

			add_estimate(of, estimation->children.of[slot], -part);
			of->bias += fmin(part, 1 - part) * estimation->children.of[slot].value;
			take_timed_children(estimation, slot, other_calls(tally) > 0, of);
		}
		allow_for_slot(estimation, slot, of);
	}
	return sum;
}

static struct count estimate_calls(const struct estimation *estimation, const struct tally *tally,
				   uint64_t observed)
{
	struct slot_estimate calls = {.value = (double)observed};

	if (!tally->region->is_planned)
		return (struct count){.value = COUNT_UNKNOWN, .share = 1};
	if (tally->unseen)
		calls = (struct slot_estimate){calls.value + tally->unseen->calls,
					       .bias = tally->unseen->bias};
	allow_for_missed(&calls, coverage_uncounted(inputs_of(estimation), estimation->process,
						    tally->region));
	return (struct count){
		.value = (uint64_t)round(calls.value),
		.share = 1,
		.noise = tally->unseen ? (float)tally->unseen->noise : 0,
		.bias = (float)calls.bias,
		/* Stacks have seen it run between the windows, which never did. */
		.at_least = calls.at_least ||
			    (tally->takes_rest && !other_calls(tally) &&
			     coverage_was_sampled(inputs_of(estimation), estimation->process,
						  tally->region)),
	};
}

/* Leaves out the longest calls, as far as the time that the windows' calls waited explains them. */
static struct histogram without_stalls(const struct estimation *estimation,
				       const struct tally *tally)
{
	struct histogram windows = tally->sampled.latency;
	double waited_ns = (double)tally->sampled.sums.total[off_cpu_slot(estimation)];

	for (; windows.buckets.count; windows.buckets.count--) {
		const struct histogram_bucket *last =
			&windows.buckets.items[windows.buckets.count - 1];

		waited_ns -= (double)last->count * (double)bucket_floor(last->index) / 2;
		if (bucket_floor(last->index + 1) <= LONG_WAIT_NS || waited_ns < 0)
			break;
	}
	return windows;
}

/*
 * Stacks have every long wait. Where those are rare they stand for their calls, and a window that
 * caught one must not multiply it. Where they are common, a call may have several, and windows know
 * best.
 */
static int estimate_latency(const struct estimation *estimation, const struct tally *tally,
			    struct histogram *latency)
{
	const struct histogram *waits = &estimation->attribution->ended_waits;
	double stalls = (double)histogram_calls(waits);
	bool has_stalls = stalls && stalls <= RARE_SHARE * estimation->other_calls;
	struct histogram windows =
		has_stalls ? without_stalls(estimation, tally) : tally->sampled.latency;
	double observed = (double)histogram_calls(&windows);
	double calls = other_calls(tally) - (has_stalls && tally->takes_rest ? stalls : 0);

	/* Without timed calls to stand for the others, the long waits would be the typical call. */
	if (tally->sampled.is_recursive || !observed)
		return 0;
	return histogram_merge(latency, &tally->latency) ?: histogram_merge_scaled(latency, &windows, observed / fmax(calls, observed)) ?: has_stalls && tally->takes_rest ? histogram_merge(latency, waits) : 0;
}

int estimation_fill(const struct estimation *estimation, const struct tally *tally,
		    struct region_row *row)
{
	struct counting counting = counting_for(inputs_of(estimation), tally->region);
	struct slot_estimates total = estimate_slots(estimation, tally, false);
	struct slot_estimates self = estimate_slots(estimation, tally, true);

	/* Waits are not scaled to the process's, and by chance may come to more. */
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		if ((estimation->slots & inputs_of(estimation)->stacks->wait_slots) >> slot & 1 &&
		    !inputs_of(estimation)->request->interval_ns)
			total.of[slot].value =
				fmin(total.of[slot].value,
				     (double)estimation->process->totals->total[slot]);
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		if (!total.of[slot].is_unknown && slot != SLOT_PROBE)
			self.of[slot].value = fmin(self.of[slot].value, total.of[slot].value);
	row->estimated.calls = estimate_calls(estimation, tally, row->calls);
	row->estimated.total = event_estimates(counting, &total);
	row->estimated.self = event_estimates(counting, &self);
	if (!row->estimated.total || !row->estimated.self)
		return -ENOMEM;
	return estimate_latency(estimation, tally, &row->estimated.latency);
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

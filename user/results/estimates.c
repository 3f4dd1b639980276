#include "results/estimates.h"

#include "base/cleanup.h"
#include "results/windows.h"

#include <math.h>

/* The share of the stacks' total that is long waits. Nothing tells their keys. */
static double unkeyed_share(const struct estimation *estimation, unsigned slot)
{
	const struct attribution *attribution = estimation->attribution;

	if (!(inputs_of(estimation)->stacks->wait_slots >> slot & 1) ||
	    !(attribution->long_wait_ns > 0))
		return 0;
	return fmin(attribution->long_wait_ns /
			    attribution->total.of[off_cpu_slot(inputs_of(estimation))].value,
		    1);
}

static double share_of_key(const struct estimation *estimation, const struct tally *tally,
			   unsigned slot, double weight)
{
	double all = estimation->weights.of[slot].value;
	double rest = all > 0 ? unkeyed_share(estimation, slot) : 1;

	if (estimation->attribution->tallies.count == 1)
		return 1;
	return (tally->takes_rest ? rest : 0) + (rest < 1 ? (1 - rest) * weight / all : 0);
}

/* What has gone to the row that takes the rest may all be of any one key. */
static int allow_for_unkeyed(const struct estimation *estimation, const struct tally *tally,
			     const struct slot_estimates *stacks, struct count *counts)
{
	const struct result_inputs *inputs = inputs_of(estimation);
	AUTO_FREE struct count *unkeyed = nullptr;
	struct slot_estimates rest = {};

	if (tally->takes_rest || tally->key == KEY_ID_NONE)
		return 0;
	for (unsigned slot = 0; slot < SLOT_LIMIT; slot++)
		if (estimation->slots >> slot & 1)
			rest.of[slot].bias =
				stacks->of[slot].value *
				share_of_key(estimation, &(struct tally){.takes_rest = true}, slot,
					     0);
	unkeyed = event_estimates(counting_for(inputs, tally->region), &rest);
	for (size_t i = 0; unkeyed && i < event_set_count(inputs->events); i++)
		if (counts[i].value != COUNT_UNKNOWN) {
			counts[i].unkeyed = unkeyed[i].bias;
			counts[i].bias += unkeyed[i].bias;
		}
	return unkeyed ? 0 : -ENOMEM;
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

	return windows_calls(tally) > 0 && !tally->region->is_on_stacks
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
		slot_estimate_add(self, children, -1);
}

static struct slot_estimates estimate_slots(const struct estimation *estimation,
					    const struct tally *tally, bool of_self)
{
	const uint64_t *all = of_self ? tally->sums.self : tally->sums.total;
	const uint64_t *sampled = of_self ? tally->sampled.sums.self : tally->sampled.sums.total;
	const struct slot_estimates *stacks = of_self ? &estimation->self : &estimation->total;
	struct slot_estimates windows = windows_scale(inputs_of(estimation), tally, sampled), sum;
	struct slot_estimates weights = estimation_weigh_key(estimation, tally);
	uint64_t exact[SLOT_LIMIT];

	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		exact[slot] = all[slot] - sampled[slot];
	sum = slot_estimates_of_calls(counting_for(inputs_of(estimation), tally->region), exact);
	for (unsigned slot = 0; slot < SLOT_LIMIT; slot++) {
		struct slot_estimate *of = &sum.of[slot];
		double share = share_of_key(estimation, tally, slot, weights.of[slot].value);

		if (estimation->slots >> slot & 1) {
			slot_estimate_add(of, stacks->of[slot], share);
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
			slot_estimate_add(of, windows.of[slot], 1);
			of->bias += slot == off_cpu_slot(inputs_of(estimation))
					    ? unplaced_wait_ns(estimation, tally)
					    : 0;
			of->is_unknown = !tally->region->is_planned ||
					 (!of_self && tally->sampled.is_recursive);
		}
		if (of_self) {
			/* Nothing tells under which key the children ran. */
			double part = (double)exact[SLOT_WALL] / fmax(estimation->exact_self_ns, 1);

			slot_estimate_add(of, estimation->children.of[slot], -part);
			of->bias += fmin(part, 1 - part) * estimation->children.of[slot].value;
			take_timed_children(estimation, slot, windows_calls(tally) > 0, of);
		}
		allow_for_slot(estimation, slot, of);
	}
	return sum;
}

/* With --split, the calls that these waits were in are counted under their own keys. */
static bool holds_only_waits(const struct estimation *estimation, const struct tally *tally)
{
	return !tally_has_row(tally) && estimation->other_calls > 0;
}

/* Calls that began before the probes are all that is known of it, and of those only the waits. */
static bool has_only_earlier_calls(const struct estimation *estimation,
				   const struct region_row *row)
{
	return estimation->attribution->has_missed_calls && !row->calls &&
	       coverage_is_exact(inputs_of(estimation), estimation->process,
				 estimation->attribution->region);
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
		/* It has run, and no window has counted it. */
		.at_least = calls.at_least ||
			    (!tally->unseen && !holds_only_waits(estimation, tally) &&
			     coverage_was_sampled(inputs_of(estimation), estimation->process,
						  tally->region)),
	};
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
	for (int slot = 0; has_only_earlier_calls(estimation, row) && slot < SLOT_LIMIT; slot++)
		total.of[slot].at_least = self.of[slot].at_least = true;
	row->estimated.calls = estimate_calls(estimation, tally, row->calls);
	row->estimated.total = event_estimates(counting, &total);
	row->estimated.self = event_estimates(counting, &self);
	if (!row->estimated.total || !row->estimated.self ||
	    allow_for_unkeyed(estimation, tally, &estimation->total, row->estimated.total) ||
	    allow_for_unkeyed(estimation, tally, &estimation->self, row->estimated.self))
		return -ENOMEM;
	return windows_weigh_latency(inputs_of(estimation), tally,
				     &estimation->attribution->ended_waits, estimation->other_calls,
				     &row->estimated.latency);
}

#include "results/goroutines.h"

#include "base/cleanup.h"
#include "base/numbers.h"
#include "events/sources.h"

#include <math.h>
#include <sys/param.h>

/* A region that no poll found a goroutine in may have had one for so many. */
static constexpr double UNSEEN_POLLS = 1.5;
/* A poll takes a CPU from the target, and may have to wait for one. */
static constexpr double DISTURBANCE = 0.05;
/* Stacks that exceed the probes by more sampling errors than this show calls that those
 * have not counted: from before the run, or still open.
 */
static constexpr double ERRORS_BY_CHANCE = 1.25;
/* A call is short if so many fit in an interval. */
static constexpr uint64_t CALLS_IN_INTERVAL = 4;

static double error_of(struct slot_estimate estimate)
{
	return hypot(DEVIATIONS_AT_95 * sqrt(estimate.variance), estimate.bias);
}

static unsigned slot_of_cause(const struct result_inputs *inputs, enum wait_cause cause)
{
	return event_set_layout(inputs->events)->of_source[WAIT_SOURCES[cause]];
}

/* The share of the process's time in this interval for which no poll stands. */
static double unpolled_share(const struct estimation *estimation, const struct polls *polls)
{
	const struct result_inputs *inputs = inputs_of(estimation);
	const struct aggregate *totals = estimation->process->totals;
	uint64_t elapsed_ns =
		excess(totals->live_threads ? inputs->budget->until_ns : totals->ended_ns,
		       MAX(totals->watched_from_ns, inputs->from_ns));

	return polls->count > 0 ? fmax(1 - polls->ns / (double)MAX(elapsed_ns, 1), 0) : 1;
}

static void add_parked(const struct estimation *estimation, struct slot_sum parked, unsigned slot,
		       struct slot_estimates *sum)
{
	const struct attribution *attribution = estimation->attribution;
	const struct process_attribution *process =
		&estimation->attributions->of_processes[attribution->aggregate];
	double unpolled = unpolled_share(estimation, &process->polls);
	struct slot_estimate *of;

	if (slot == SLOT_NONE)
		return;
	of = &sum->of[slot];
	of->is_unknown |= unpolled > MISSED_MOST;
	if (of->is_unknown)
		return;
	of->value += parked.value;
	of->variance +=
		parked.variance + pow(UNSEEN_POLLS * process->polls.ns / process->polls.count, 2);
	of->bias += 2 * unpolled * parked.value +
		    DISTURBANCE * fmin(parked.value, sum->of[SLOT_WALL].value) +
		    fmax(process->truncated_parked_ns - attribution->truncated_parked_ns, 0);
}

static struct slot_estimates add_up(const struct estimation *estimation,
				    const struct slot_estimates *of_threads,
				    const struct parked_sums *parked)
{
	const struct result_inputs *inputs = inputs_of(estimation);
	const struct process_facts *process = estimation->process;
	const struct region *region = estimation->attribution->region;
	uint64_t slots = inputs->stacks->slots &
			 ~slots_that_took_turns(inputs->events, process->totals->with_stacks);
	double missed = coverage_ran_unprobed(process, region)
				? fmin(coverage_uncounted(inputs, process, region),
				       coverage_without_stacks(inputs, process))
				: 0;
	unsigned blocks = event_set_layout(inputs->events)->of_source[SOURCE_VOLUNTARY];
	struct slot_estimates sum = *of_threads;

	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		sum.of[slot].is_unknown = !(slots >> slot & 1);
		sum.of[slot].at_least |= missed > MISSED_MOST;
		sum.of[slot].bias += 2 * missed * sum.of[slot].value;
	}
	sum.of[SLOT_PROBE] = (struct slot_estimate){};
	/* Polls see how long goroutines were parked, and not how often. */
	if (parked_sum(parked).value > 0 && blocks != SLOT_NONE)
		sum.of[blocks].is_unknown = true;
	add_parked(estimation, parked_sum(parked), off_cpu_slot(inputs), &sum);
	for (enum wait_cause cause = 0; cause < WAIT_CAUSE_COUNT; cause++)
		add_parked(estimation, parked->of[cause], slot_of_cause(inputs, cause), &sum);
	return sum;
}

/* The causes keep their shares. Time that no stack has shown has none. */
static void scale_causes(const struct result_inputs *inputs, struct slot_estimate from,
			 struct slot_estimate to, struct slot_estimates *sum)
{
	for (enum wait_cause cause = 0; cause < WAIT_CAUSE_COUNT; cause++) {
		unsigned slot = slot_of_cause(inputs, cause);
		struct slot_estimate *of;

		if (slot == SLOT_NONE)
			continue;
		of = &sum->of[slot];
		*of = (struct slot_estimate){
			from.value > 0 ? of->value * to.value / from.value : 0,
			.bias = fmin(error_of(*of) + fabs(to.value - from.value),
				     to.value + to.bias),
			.is_unknown = of->is_unknown};
	}
}

/*
 * Makes the times on and off the CPU add up to one that is known, and moves the less certain of
 * them more. False if they are too far beyond it.
 */
static bool fit_to_wall(const struct result_inputs *inputs, const uint64_t *probed,
			struct slot_estimates *sum)
{
	struct slot_estimate *on = &sum->of[SLOT_WALL], *off = &sum->of[off_cpu_slot(inputs)];
	struct slot_estimate sampled_off = *off;
	double wall = (double)excess(probed[SLOT_WALL], probed[SLOT_PROBE]);
	double on_error = error_of(*on), off_error = off->is_unknown ? INFINITY : error_of(*off);
	double gap = wall - on->value - off->value, value;

	if (on->is_unknown ||
	    ((!inputs->request->command || inputs->request->interval_ns) &&
	     -gap > ERRORS_BY_CHANCE * DEVIATIONS_AT_95 * sqrt(on->variance + off->variance)))
		return false;
	value = on->value + gap * pow(on_error, 2) / fmax(pow(on_error, 2) + pow(off_error, 2), 1);
	value = round(fmin(fmax(value, 0), wall));
	*on = (struct slot_estimate){
		value, .bias = fmin(fmin(on_error, off_error) + (double)probed[SLOT_PROBE] / 2,
				    fmax(value, wall - value))};
	*off = (struct slot_estimate){wall - value, .bias = on->bias};
	scale_causes(inputs, sampled_off, *off, sum);
	return true;
}

/* Polls are few, and may have seen less than the calls that the probes have timed. */
static void raise_to_wall(const struct result_inputs *inputs, const uint64_t *probed,
			  struct slot_estimates *sum)
{
	struct slot_estimate *off = &sum->of[off_cpu_slot(inputs)], before = *off;

	off->value = fmax(off->value, (double)excess(probed[SLOT_WALL], probed[SLOT_PROBE]) -
					      sum->of[SLOT_WALL].value);
	if (off->value > before.value && before.value > 0)
		scale_causes(inputs, before, *off, sum);
	else
		*off = before;
}

/*
 * Probes count a call in the interval in which it ends, and in the thread on which it does. Stacks
 * may have counted the start of a long one in an earlier interval.
 */
static bool has_exact_wall(const struct estimation *estimation, const struct tally *tally)
{
	const struct result_inputs *inputs = inputs_of(estimation);
	const struct request *request = inputs->request;
	uint64_t longest_ns =
		MAX(tally->latency.max_ns,
		    tally->sums.unfinished[SLOT_WALL] / MAX(tally->calls[OUTCOME_OPEN], 1));

	return off_cpu_slot(inputs) != SLOT_NONE && tally->sums.total[SLOT_WALL] &&
	       (!request->interval_ns ||
		longest_ns <= (inputs->budget->until_ns - inputs->from_ns) / CALLS_IN_INTERVAL) &&
	       request->by != BY_THREAD && !tally->calls[OUTCOME_ABANDONED] &&
	       !tally->calls[OUTCOME_UNSEEN] && !tally->calls[OUTCOME_UNTIMED] &&
	       coverage_is_exact(inputs, estimation->process, tally->region);
}

/* Else the self that the probes give may include other regions. */
static bool are_all_exact(const struct estimation *estimation)
{
	ARRAY_EACH(other, &estimation->attributions->all)
		if (other->aggregate == estimation->attribution->aggregate &&
		    !(other->region->is_go &&
		      coverage_is_exact(inputs_of(estimation), estimation->process, other->region)))
			return false;
	return true;
}

/* Of a goroutine, `counts` has only the wall time so far. */
static int replace(const struct result_inputs *inputs, const struct slot_estimates *sum,
		   bool keeps_wall, struct count *counts, size_t count)
{
	AUTO_FREE struct count *sampled =
		event_estimates((struct counting){inputs->events, .is_of_process = true}, sum);

	for (size_t i = 0; sampled && i < count; i++)
		if (counts[i].value == COUNT_UNKNOWN ||
		    (!keeps_wall && sampled[i].value != COUNT_UNKNOWN))
			counts[i] = sampled[i];
	return sampled ? 0 : -ENOMEM;
}

int goroutines_fill(const struct estimation *estimation, const struct tally *tally,
		    struct region_row *row, size_t event_count)
{
	const struct result_inputs *inputs = inputs_of(estimation);
	const struct attribution *attribution = estimation->attribution;
	struct slot_estimates total, self;
	bool total_fits, self_fits;

	if (!coverage_samples_goroutines(inputs->request, tally->region) ||
	    !estimation->process->totals->with_stacks[SLOT_WALL])
		return 0;
	total = add_up(estimation, &estimation->total, &attribution->parked_total);
	self = add_up(estimation, &estimation->self, &attribution->parked_self);
	total_fits =
		has_exact_wall(estimation, tally) && fit_to_wall(inputs, tally->sums.total, &total);
	if (!total_fits && off_cpu_slot(inputs) != SLOT_NONE && !inputs->request->interval_ns)
		raise_to_wall(inputs, tally->sums.total, &total);
	self_fits = total_fits && are_all_exact(estimation) &&
		    fit_to_wall(inputs, tally->sums.self, &self);
	for (int slot = 0; !self_fits && slot < SLOT_LIMIT; slot++)
		self.of[slot].value = fmin(self.of[slot].value, total.of[slot].value);
	return replace(inputs, &total, total_fits, row->estimated.total, event_count)
		       ?: replace(inputs, &self, self_fits, row->estimated.self, event_count);
}

int goroutines_hide_waits(const struct result_inputs *inputs, struct count *outside, size_t count)
{
	struct slot_estimates waits = {};
	AUTO_FREE struct count *events = nullptr;

	waits.of[off_cpu_slot(inputs) == SLOT_NONE ? SLOT_WALL : off_cpu_slot(inputs)].is_unknown =
		true;
	for (enum wait_cause cause = 0; cause < WAIT_CAUSE_COUNT; cause++)
		if (slot_of_cause(inputs, cause) != SLOT_NONE)
			waits.of[slot_of_cause(inputs, cause)].is_unknown = true;
	events = event_estimates(counting_for(inputs, nullptr), &waits);
	for (size_t i = 0; events && i < count; i++)
		if (events[i].value == COUNT_UNKNOWN)
			outside[i].value = COUNT_UNKNOWN;
	return events ? 0 : -ENOMEM;
}

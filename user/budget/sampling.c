#include "budget/sampling.h"

#include <math.h>

static const double TOLERANCE = 0.15;
/*
 * In a real program a probe costs more than in calibration's loop, since it leaves caches and
 * predictors cold. These are shares of its calibrated cost: the likely excess, give or take.
 */
static const double EMULATED_EXCESS = 0.3, EMULATED_DOUBT = 0.3;
static const double STEPPED_EXCESS = 0.15, STEPPED_DOUBT = 0.12;
/* What a probe may cost at the least and at the most, over its calibrated cost. */
static const double COST_LEAST = 0.85, COST_MOST = 2.5;
static const double INPUT_DOUBT = 0.05;
/* A window with less than this share of the usual work is taken together with the next. */
static const double THIN = 0.125;
enum {
	WINDOWS_LEAST = 3
};

static double amount_of(const struct work *work, enum gauge gauge)
{
	if (gauge != GAUGE_CPU_TIME)
		return work->amounts[gauge];
	return work->amounts[gauge] - EMULATED_EXCESS * work->emulated_ns -
	       STEPPED_EXCESS * (work->probes_ns - work->emulated_ns);
}

/*
 * One rate over all windows would undercount: a window sees more work in a phase where the probes
 * are idle. The error comes from the steps between windows, so a change of phase counts once.
 */
static void fill_gap(struct filling *filling, double usual_work)
{
	double rate;

	if (!(filling->seen_work > THIN * fmax(usual_work, 0)))
		return;
	rate = filling->seen_calls / filling->seen_work;
	filling->rate_step = filling->has_rate ? rate - filling->rate : 0;
	filling->has_rate = true;
	filling->windows++;
	filling->rate = rate;
	filling->calls += filling->gap * rate;
	filling->gaps_squared += pow(filling->gap, 2);
	filling->variance += pow(filling->gap * filling->rate_step, 2) / 2;
	filling->gap = filling->seen_work = filling->seen_calls = 0;
}

/*
 * Where the probes slow one thread more than another, the windows see too little of it. The skew
 * is what undoing each thread's slowdown would add, over undoing that of all together.
 */
static void add_skew(struct sampling *sampling, const struct work *work)
{
	double work_ns = work->amounts[GAUGE_CPU_TIME];
	double pooled_ns = work_ns > 0 ? fmin(pow(work->probes_ns, 2) / work_ns, work->crowding_ns)
				       : work->crowding_ns;

	sampling->skew_ns += work->crowding_ns - pooled_ns;
	sampling->unslowed_ns += work->probes_ns + pooled_ns;
}

void sampling_add(struct sampling *sampling, enum probing probing, const struct stretch *stretch)
{
	enum stretch_kind kind = probing == PROBING_EXACT    ? STRETCH_EXACT
				 : probing == PROBING_WINDOW ? STRETCH_WINDOW
							     : STRETCH_UNSEEN;
	struct stretch *sum = &sampling->sums[kind];

	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		struct filling *filling = &sampling->fillings[gauge];

		if (kind == STRETCH_UNSEEN)
			filling->gap += amount_of(&stretch->work, gauge);
		if (kind == STRETCH_WINDOW) {
			filling->seen_work += amount_of(&stretch->work, gauge);
			filling->seen_calls += stretch->calls;
			fill_gap(filling, amount_of(&sum->work, gauge) / fmax(filling->windows, 1));
		}
		sum->work.amounts[gauge] += stretch->work.amounts[gauge];
	}
	sum->work.probes_ns += stretch->work.probes_ns;
	sum->work.emulated_ns += stretch->work.emulated_ns;
	sum->calls += stretch->calls;
	sum->wall_ns += stretch->wall_ns;
	sampling->has_gaps |= kind == STRETCH_UNSEEN;
	sampling->was_hot |= kind == STRETCH_UNSEEN && probing != PROBING_WAITING;
	if (kind == STRETCH_WINDOW)
		add_skew(sampling, &stretch->work);
}

/*
 * Input may arrive by the clock, whatever the target does. Where it paces the work, the CPU time
 * that it leaves unexplained in the windows is a likely cost for the probes.
 */
static bool input_paces_work(const struct work *seen, const struct work *unseen)
{
	double work_ns = seen->amounts[GAUGE_INPUT] * unseen->amounts[GAUGE_CPU_TIME] /
			 unseen->amounts[GAUGE_INPUT];
	double cost = 1 + (seen->amounts[GAUGE_CPU_TIME] - work_ns) / seen->probes_ns;

	return cost >= COST_LEAST && cost <= COST_MOST;
}

static double bias_of(const struct sampling *sampling, enum gauge gauge)
{
	const struct work *seen = &sampling->sums[STRETCH_WINDOW].work;
	const struct work *unseen = &sampling->sums[STRETCH_UNSEEN].work;

	if (!(amount_of(seen, gauge) > 0 && amount_of(unseen, gauge) > 0))
		return INFINITY;
	if (gauge == GAUGE_CPU_TIME)
		return hypot(EMULATED_DOUBT * seen->emulated_ns,
			     STEPPED_DOUBT * (seen->probes_ns - seen->emulated_ns)) /
		       amount_of(seen, gauge);
	if (gauge == GAUGE_INPUT)
		return input_paces_work(seen, unseen) ? INPUT_DOUBT : INFINITY;
	return 0;
}

static double calls_in_gaps(const struct filling *filling)
{
	return filling->calls + filling->gap * filling->rate;
}

/* The relative error of the calls in the gaps: at 95%, and with its bias. */
static double error_of(const struct sampling *sampling, enum gauge gauge)
{
	const struct filling *filling = &sampling->fillings[gauge];
	double variance = filling->variance + pow(filling->gap * filling->rate_step, 2) / 2;
	const struct work *seen = &sampling->sums[STRETCH_WINDOW].work;
	/* One long gap rests on one window, however many others there are. */
	double weight = pow(amount_of(&sampling->sums[STRETCH_UNSEEN].work, gauge), 2) /
			(filling->gaps_squared + pow(filling->gap, 2));
	double student = 1.96 + 5 / (fmin(filling->windows, weight) - 1), dwelling;

	if (filling->windows < WINDOWS_LEAST || !(weight > WINDOWS_LEAST - 1) ||
	    !(calls_in_gaps(filling) > 0))
		return INFINITY;
	/* Phases as short as a window make it dwell in the slowed ones, and show as large steps. */
	dwelling = fmin(variance * filling->windows / pow(calls_in_gaps(filling), 2), 1) / 2 *
		   seen->probes_ns / fmax(seen->probes_ns + seen->amounts[GAUGE_CPU_TIME], 1);
	return hypot(student * sqrt(variance) / calls_in_gaps(filling), bias_of(sampling, gauge)) +
	       dwelling + sampling->skew_ns / fmax(sampling->unslowed_ns, 1);
}

/* A short wait before its probes went in is the only gap that needs no windows. */
static struct observed without_windows(const struct sampling *sampling)
{
	double all_ns = 0, share;

	for (int kind = 0; kind < STRETCH_KIND_COUNT; kind++)
		all_ns += sampling->sums[kind].work.amounts[GAUGE_CPU_TIME];
	share = 1 - sampling->sums[STRETCH_UNSEEN].work.amounts[GAUGE_CPU_TIME] / all_ns;
	return (struct observed){fmin(share, 1), share >= 1 - TOLERANCE && !sampling->was_hot,
				 false};
}

/*
 * Only the windows speak for the gaps between them. The exact stretches do not: a region is exact
 * while it is quiet.
 */
struct observed sampling_coverage(const struct sampling *sampling)
{
	const struct stretch *exact = &sampling->sums[STRETCH_EXACT];
	const struct stretch *seen = &sampling->sums[STRETCH_WINDOW];
	const struct stretch *unseen = &sampling->sums[STRETCH_UNSEEN];
	double sampled = seen->calls + unseen->calls, sampled_ns = seen->wall_ns + unseen->wall_ns;
	double all, all_ns, share, error;
	enum gauge best = GAUGE_CPU_TIME;

	if (!sampling->has_gaps)
		return (struct observed){.share = 1, .is_known = true};
	if (sampling->cut_calls)
		return (struct observed){0};
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (error_of(sampling, gauge) < error_of(sampling, best))
			best = gauge;
	if (isinf(error_of(sampling, best)))
		return without_windows(sampling);
	all = seen->calls + fmax(calls_in_gaps(&sampling->fillings[best]), unseen->calls);
	all_ns = exact->wall_ns + sampled_ns * all / sampled;
	share = (exact->calls + sampled) / (exact->calls + all);
	error = (1 - share) * error_of(sampling, best);
	return (struct observed){
		.share = share,
		.is_known = error <= TOLERANCE,
		.is_uneven = hypot(error, (exact->wall_ns + sampled_ns) / share / all_ns - 1) >
			     TOLERANCE,
	};
}

void sampling_restart(struct sampling *sampling)
{
	struct sampling next = {0};

	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		next.fillings[gauge].has_rate = sampling->fillings[gauge].windows > 0;
		next.fillings[gauge].rate = sampling->fillings[gauge].rate;
	}
	*sampling = next;
}

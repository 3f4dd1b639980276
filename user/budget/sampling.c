#include "budget/sampling.h"

#include "base/numbers.h"

#include <float.h>
#include <math.h>
#include <string.h>

/*
 * In a real program a probe costs more than in calibration's loop, since it leaves caches and
 * predictors cold. These are shares of its calibrated cost: the likely excess, give or take.
 */
static constexpr double EMULATED_EXCESS = 0.3;
static constexpr double EMULATED_DOUBT = 0.3;
static constexpr double STEPPED_EXCESS = 0.15;
static constexpr double STEPPED_DOUBT = 0.12;
/* What a probe may cost at the least and at the most, over its calibrated cost. */
static constexpr double COST_LEAST = 0.85;
static constexpr double COST_MOST = 2.5;
static constexpr double CLOCK_LOSS = 0.8;
static constexpr double INPUT_DOUBT = 0.05;
static constexpr double DRIFT_MOST = 0.2;
/* A window with less than this share of the usual work is taken together with the next. */
static constexpr double THIN = 0.125;
enum {
	WINDOWS_LEAST = 3
};

static double amount_of(const struct work *work, enum work_proxy proxy)
{
	/* A target that is never idle loses all that the probes cost, and one with time to spare
	 * none. */
	if (proxy == PROXY_CLOCK)
		return work->amounts[proxy] - CLOCK_LOSS * work->probes_ns;
	if (proxy != PROXY_CPU_TIME)
		return work->amounts[proxy];
	return work->amounts[proxy] - EMULATED_EXCESS * work->emulated_ns -
	       STEPPED_EXCESS * (work->probes_ns - work->emulated_ns);
}

static struct period *current_period(struct filling *filling)
{
	if (filling->windows >> filling->period_shift == PERIOD_COUNT) {
		struct period joined[PERIOD_COUNT] = {};

		for (int i = 0; i < PERIOD_COUNT; i++) {
			joined[i / 2].seen_calls += filling->periods[i].seen_calls;
			joined[i / 2].filled_calls += filling->periods[i].filled_calls;
		}
		memcpy(filling->periods, joined, sizeof(joined));
		filling->period_shift++;
	}
	return &filling->periods[filling->windows >> filling->period_shift];
}

/*
 * One rate over all windows would undercount: a window sees more work in a phase where the probes
 * are idle. The error comes from the steps between windows, so a change of phase counts once.
 */
static void fill_series(struct series *series, const struct filling *filling)
{
	double rate = series->seen / filling->seen_work;

	series->step = filling->has_rate ? rate - series->rate : 0;
	series->rate = rate;
	series->filled += filling->off_work * rate;
	series->variance += pow(filling->off_work * series->step, 2) / 2;
	series->seen = 0;
}

static void fill_gap(struct filling *filling, double usual_work)
{
	struct period *period = current_period(filling);

	if (!(filling->seen_work > THIN * fmax(usual_work, 0)))
		return;
	period->seen_calls += filling->calls.seen;
	fill_series(&filling->calls, filling);
	fill_series(&filling->wall_ns, filling);
	fill_series(&filling->faults, filling);
	period->filled_calls += filling->off_work * filling->calls.rate;
	filling->has_rate = true;
	filling->windows++;
	filling->off_work_squared += pow(filling->off_work, 2);
	filling->off_work = filling->seen_work = 0;
}

/*
 * Where the probes slow one thread more than another, the windows see too little of it. The skew
 * is what undoing each thread's slowdown would add, over undoing that of all together.
 */
static void add_skew(struct sampling *sampling, const struct work *work)
{
	double work_ns = work->amounts[PROXY_CPU_TIME];
	double pooled_ns = work_ns > 0 ? fmin(pow(work->probes_ns, 2) / work_ns, work->skew_ns)
				       : work->skew_ns;

	sampling->skew_ns += work->skew_ns - pooled_ns;
	sampling->unslowed_ns += work->probes_ns + pooled_ns;
}

void sampling_add(struct sampling *sampling, enum probing probing, const struct stretch *stretch)
{
	static const enum stretch_kind KINDS[] = {
		[PROBING_WAITING] = STRETCH_WAITED, [PROBING_EXACT] = STRETCH_EXACT,
		[PROBING_WINDOW] = STRETCH_WINDOW,  [PROBING_DRAIN] = STRETCH_UNSEEN,
		[PROBING_OUT] = STRETCH_UNSEEN,
	};
	enum stretch_kind kind = KINDS[probing];
	struct stretch *sum = &sampling->sums[kind];

	for (enum work_proxy proxy = 0; proxy < PROXY_COUNT; proxy++) {
		struct filling *filling = &sampling->fillings[proxy];

		if (kind == STRETCH_UNSEEN)
			filling->off_work += amount_of(&stretch->work, proxy);
		if (kind == STRETCH_WINDOW) {
			filling->seen_work += amount_of(&stretch->work, proxy);
			filling->calls.seen += stretch->calls;
			filling->wall_ns.seen += stretch->wall_ns;
			filling->faults.seen += stretch->faults;
			fill_gap(filling, amount_of(&sum->work, proxy) / fmax(filling->windows, 1));
		}
		sum->work.amounts[proxy] += stretch->work.amounts[proxy];
	}
	sum->work.probes_ns += stretch->work.probes_ns;
	sum->work.setup_ns += stretch->work.setup_ns;
	sum->work.emulated_ns += stretch->work.emulated_ns;
	sum->calls += stretch->calls;
	sum->wall_ns += stretch->wall_ns;
	sampling->has_waited |= kind == STRETCH_WAITED;
	sampling->was_hot |= kind == STRETCH_UNSEEN;
	if (kind == STRETCH_WINDOW)
		add_skew(sampling, &stretch->work);
}

/*
 * Input may arrive by the clock, whatever the target does. Where it paces the work, the CPU time
 * that it leaves unexplained in the windows is a likely cost for the probes.
 */
static bool input_paces_work(const struct work *seen, const struct work *unseen)
{
	double work_ns = seen->amounts[PROXY_INPUT] * unseen->amounts[PROXY_CPU_TIME] /
			 unseen->amounts[PROXY_INPUT];
	double cost = 1 + (seen->amounts[PROXY_CPU_TIME] - work_ns) / seen->probes_ns;

	return cost >= COST_LEAST && cost <= COST_MOST;
}

static double bias_of(const struct sampling *sampling, enum work_proxy proxy)
{
	const struct work *seen = &sampling->sums[STRETCH_WINDOW].work;
	const struct work *unseen = &sampling->sums[STRETCH_UNSEEN].work;

	if (!(amount_of(seen, proxy) > 0 && amount_of(unseen, proxy) > 0))
		return INFINITY;
	if (proxy == PROXY_CPU_TIME)
		return hypot(EMULATED_DOUBT * seen->emulated_ns,
			     STEPPED_DOUBT * (seen->probes_ns - seen->emulated_ns)) /
		       amount_of(seen, proxy);
	if (proxy == PROXY_CLOCK)
		return CLOCK_LOSS * seen->probes_ns / amount_of(seen, proxy);
	if (proxy == PROXY_INPUT)
		return input_paces_work(seen, unseen) ? INPUT_DOUBT : INFINITY;
	return 0;
}

/* With the last off period, which no window has followed yet. */
static double in_gaps(const struct filling *filling, const struct series *series)
{
	return series->filled + filling->off_work * series->rate;
}

/* The standard error of that, as a share of it. */
static double scatter_of(const struct filling *filling, const struct series *series)
{
	return sqrt(series->variance + pow(filling->off_work * series->step, 2) / 2) /
	       in_gaps(filling, series);
}

/* The relative error of the calls in the off periods: at 95%, and with its bias. */
static double error_of(const struct sampling *sampling, enum work_proxy proxy)
{
	const struct filling *filling = &sampling->fillings[proxy];
	const struct work *seen = &sampling->sums[STRETCH_WINDOW].work;
	/* One long off period rests on one window, however many others there are. */
	double weight = pow(amount_of(&sampling->sums[STRETCH_UNSEEN].work, proxy), 2) /
			(filling->off_work_squared + pow(filling->off_work, 2));
	double student = 1.96 + 5 / (fmin(filling->windows, weight) - 1);
	double scatter = scatter_of(filling, &filling->calls), dwelling, error;

	if (filling->windows < WINDOWS_LEAST || !(weight > WINDOWS_LEAST - 1) ||
	    !(in_gaps(filling, &filling->calls) > 0))
		return INFINITY;
	/* Phases as short as a window make it dwell in the slowed ones, and show as large steps. */
	dwelling = fmin(scatter * scatter * filling->windows, 1) / 2 * seen->probes_ns /
		   fmax(seen->probes_ns + seen->amounts[PROXY_CPU_TIME], 1);
	error = hypot(student * scatter, bias_of(sampling, proxy));
	/* Breakpoints hold up new processes by a time that is only roughly known. */
	error += seen->setup_ns /
		 fmax(amount_of(seen, proxy == PROXY_CLOCK ? proxy : PROXY_CPU_TIME), 1);
	/* The clock's bias already allows for any slowdown. */
	return proxy == PROXY_CLOCK
		       ? error
		       : error + dwelling + sampling->skew_ns / fmax(sampling->unslowed_ns, 1);
}

/* A short wait before its probes went in is the only off period that needs no windows. */
struct observed sampling_exact_coverage(const struct sampling *sampling)
{
	double waited_ns = sampling->sums[STRETCH_WAITED].work.amounts[PROXY_CPU_TIME], all_ns = 0,
	       share;

	if (!sampling->has_waited)
		return (struct observed){.share = 1, .is_known = true};
	for (int kind = 0; kind < STRETCH_KIND_COUNT; kind++)
		all_ns += sampling->sums[kind].work.amounts[PROXY_CPU_TIME];
	share = 1 - waited_ns / all_ns;
	return (struct observed){.share = fmin(share, 1 - DBL_EPSILON),
				 .is_known = share >= 1 - TOLERANCE};
}

/* By how much one factor for all periods would miss each one's calls, on average. */
static double drift_of(const struct filling *filling, double seen_calls)
{
	double missed = 0;

	for (int i = 0; i < PERIOD_COUNT; i++)
		missed += fabs(filling->periods[i].filled_calls / filling->calls.filled -
			       filling->periods[i].seen_calls / seen_calls);
	return missed;
}

/* Good enough to weigh the windows' calls against exact ones, and no more. */
static double rough_share(const struct sampling *sampling)
{
	double seen_ns = sampling->sums[STRETCH_WINDOW].work.amounts[PROXY_CPU_TIME];
	double share =
		seen_ns / (seen_ns + sampling->sums[STRETCH_UNSEEN].work.amounts[PROXY_CPU_TIME]);

	return share > 0 && share < 1 ? share : 1;
}

struct observed sampling_coverage(const struct sampling *sampling)
{
	const struct stretch *seen = &sampling->sums[STRETCH_WINDOW];
	const struct stretch *unseen = &sampling->sums[STRETCH_UNSEEN];
	struct observed waited = sampling_exact_coverage(sampling);
	double calls = seen->calls + unseen->calls, share, error;
	enum work_proxy best = PROXY_CPU_TIME;
	const struct filling *filling;

	if (!sampling->was_hot)
		return waited;
	for (enum work_proxy proxy = 0; proxy < PROXY_COUNT; proxy++)
		if (error_of(sampling, proxy) < error_of(sampling, best))
			best = proxy;
	if (isinf(error_of(sampling, best)))
		return (struct observed){.share = rough_share(sampling)};
	filling = &sampling->fillings[best];
	share = calls / (seen->calls + fmax(in_gaps(filling, &filling->calls), unseen->calls));
	error = (1 - share) * error_of(sampling, best);
	return (struct observed){
		.share = share * waited.share,
		.is_known = waited.is_known && error <= TOLERANCE,
		.is_skewed = sampling->truncated_calls ||
			     hypot(error, seen->wall_ns / seen->calls /
							  (filling->wall_ns.filled /
							   filling->calls.filled) -
						  1) > TOLERANCE,
		.has_bursty_faults =
			2 * (1 - share) * scatter_of(filling, &filling->faults) > TOLERANCE,
		.drifts = drift_of(filling, seen->calls) > DRIFT_MOST,
		.calls = calls,
	};
}

void sampling_restart(struct sampling *sampling)
{
	struct sampling next = {};

	for (enum work_proxy proxy = 0; proxy < PROXY_COUNT; proxy++) {
		next.fillings[proxy].has_rate = sampling->fillings[proxy].windows > 0;
		next.fillings[proxy].calls.rate = sampling->fillings[proxy].calls.rate;
		next.fillings[proxy].faults.rate = sampling->fillings[proxy].faults.rate;
	}
	*sampling = next;
}

#include "budget/budget.h"

#include "base/clock.h"
#include "budget/bucket.h"

#include <math.h>
#include <sys/param.h>

/* Shares of the budget. The margin covers the first surge, and spending that is not yet seen. */
static constexpr double SPENDABLE = 0.85;
static constexpr double FOR_EXACT = 0.5;
static constexpr double TO_RETURN = 0.3;
static constexpr double SURGE = 2;
static constexpr double PEAK_DECAY = 0.97;

static constexpr double SAVINGS_NS = 1e9; /* the balance holds this much time's budget */

static constexpr double HOOK_GRACE_NS =
	1e9; /* hooks may pass the budget by this much time's worth */
static constexpr double WINDOW_COST_NS = 1e6;
static constexpr double DRAIN_LEAST_NS = 2e5;
static constexpr double DRAIN_MOST_NS = 8e6;
static constexpr uint64_t ALARM_NS = 400 * NS_PER_US;
static constexpr uint64_t SURGE_NS = 8 * NS_PER_MS;
static constexpr uint64_t WINDOW_LEAST_NS = 500 * NS_PER_US;
static constexpr uint64_t WINDOW_MOST_NS = 200 * NS_PER_MS;
static constexpr uint64_t DRAIN_POLL_NS = 200 * NS_PER_US;
static constexpr uint64_t IDLE_NS = NS_PER_S;
static constexpr uint64_t ADMIT_NS = 20 * NS_PER_MS;
static constexpr uint64_t COOL_NS = 2 * NS_PER_S;
enum {
	ADMITTED_AT_ONCE = 4
};

void budget_start(struct budget *budget, double share, bool slow_removal, uint64_t seed,
		  const struct budget_reading *reading)
{
	*budget = (struct budget){
		.share = share,
		.slow_removal = slow_removal,
		.last = *reading,
		.random = seed | 1,
		.balance_ns = share * (1 - SPENDABLE) * SAVINGS_NS,
		.exact_balance_ns = share * FOR_EXACT * SAVINGS_NS,
		.drain_allowance_ns = DRAIN_LEAST_NS,
		.started_ns = reading->now_ns,
		.mark_ns = reading->now_ns,
	};
}

int budget_add_region(struct budget *budget)
{
	return ARRAY_PUSH(&budget->regions) ? 0 : -ENOMEM;
}

void budget_free(struct budget *budget)
{
	ARRAY_FREE(&budget->regions);
}

/* Uniform in [0.5, 1.5). */
static double jitter(struct budget *budget)
{
	budget->random = budget->random * 6364136223846793005U + 1442695040888963407U;
	return 0.5 + ldexp((double)(budget->random >> 11), -53);
}

/* What the probes may cost for each ns, after the hooks and following, which cannot be sampled. */
static double allowed_rate(const struct budget *budget)
{
	double all = budget->share * SPENDABLE * budget->last.cpus;

	return MAX(all - budget->hook_rate - budget->follow_rate, all / 20);
}

static size_t count_regions(const struct budget *budget, enum probing probing)
{
	size_t count = 0;

	ARRAY_EACH(region, &budget->regions)
		count += region->probing == probing;
	return count;
}

static void set_mark(struct budget *budget)
{
	budget->mark_ns = budget->last.now_ns;
	ARRAY_EACH(region, &budget->regions)
		region->marked_ns = region->spent_ns;
}

static double marked_rate(const struct budget *budget, const struct budget_region *region)
{
	return (double)(region->spent_ns - region->marked_ns) /
	       (double)MAX(budget->last.now_ns - budget->mark_ns, SURGE_NS);
}

/* Of the exact regions whose own rate is at most `ceiling`. */
static double exact_rate(const struct budget *budget, double ceiling)
{
	double sum = 0;

	ARRAY_EACH(region, &budget->regions)
		if (region->probing == PROBING_EXACT && marked_rate(budget, region) <= ceiling)
			sum += marked_rate(budget, region);
	return sum;
}

static double rebalance(const struct budget *budget, double balance_ns, double elapsed_ns,
			double cost_ns)
{
	return bucket_balance(balance_ns, allowed_rate(budget), SAVINGS_NS, elapsed_ns, cost_ns);
}

/* Moves an average over about a second. */
static void update_rate(double *rate, uint64_t cost_ns, double elapsed_ns)
{
	*rate += ((double)cost_ns - *rate * elapsed_ns) / MAX(elapsed_ns, 1e9);
}

/* Returns what the probes have cost since the last step. */
static double settle(struct budget *budget, const struct budget_reading *reading)
{
	double elapsed = (double)(reading->now_ns - budget->last.now_ns);
	uint64_t hooks_ns = reading->hooks_ns - budget->last.hooks_ns;
	double tool = (double)(reading->tool_ns - budget->last.tool_ns);
	double whole_rate = budget->share * reading->cpus, probes;
	uint64_t probes_ns = 0;

	ARRAY_EACH(region, &budget->regions) {
		probes_ns += region->spent_ns;
		update_rate(&region->setup_rate, region->setup_ns - region->stepped_setup_ns,
			    elapsed);
		region->stepped_setup_ns = region->setup_ns;
	}
	probes = (double)(probes_ns - budget->probes_ns);
	budget->probes_ns = probes_ns;
	update_rate(&budget->hook_rate, hooks_ns, elapsed);
	update_rate(&budget->follow_rate, reading->follow_ns - budget->last.follow_ns, elapsed);
	budget->last = *reading;
	budget->hook_debt_ns =
		-bucket_balance(-budget->hook_debt_ns, whole_rate, 0, elapsed, (double)hooks_ns);
	if (budget->hook_debt_ns > whole_rate * HOOK_GRACE_NS) {
		budget->hooks_too_expensive = true;
		budget->hook_debt_ns = budget->hook_rate = 0;
		budget->next_window_ns = reading->now_ns;
	}

	budget->balance_ns = rebalance(budget, budget->balance_ns, elapsed, probes + tool);
	budget->cycle_cost_ns += probes + tool;
	return probes;
}

/* Samples the most expensive exact regions, until the others fit their part of the budget. */
static void demote(struct budget *budget)
{
	double room = allowed_rate(budget) * FOR_EXACT, low = 0,
	       high = exact_rate(budget, INFINITY);

	if (high <= room)
		return;
	for (int halving = 0; halving < 24; halving++) {
		double ceiling = (low + high) / 2;

		*(exact_rate(budget, ceiling) <= room ? &low : &high) = ceiling;
	}
	ARRAY_EACH(region, &budget->regions)
		if (region->probing == PROBING_EXACT && marked_rate(budget, region) > low) {
			region->probing = PROBING_DRAIN;
			region->peak_rate = marked_rate(budget, region);
			region->hot_until_ns = budget->last.now_ns;
		}
}

/* Rates are taken since the mark: the start of a surge, or else up to a second ago. */
static void watch_exact(struct budget *budget, double step_rate)
{
	uint64_t now_ns = budget->last.now_ns;
	double allowed = allowed_rate(budget), rate = exact_rate(budget, INFINITY);
	bool overdrawn = budget->exact_balance_ns < 0 && rate > allowed;

	if (step_rate <= allowed * SURGE) {
		budget->surge_from_ns = 0;
	} else if (!budget->surge_from_ns && !overdrawn) {
		budget->surge_from_ns = now_ns;
		set_mark(budget);
	}
	if (overdrawn || (budget->surge_from_ns && now_ns - budget->surge_from_ns >= SURGE_NS)) {
		demote(budget);
		budget->surge_from_ns = 0;
		set_mark(budget);
	} else if (now_ns - budget->mark_ns >= IDLE_NS) {
		if (rate > allowed * (1 + FOR_EXACT) / 2)
			demote(budget);
		set_mark(budget);
	}
}

/* Where removal is slow, few regions are attached at a time, so that few can be hot at a time. */
static void admit(struct budget *budget)
{
	size_t room = budget->slow_removal ? ADMITTED_AT_ONCE : SIZE_MAX;

	if (budget->slow_removal &&
	    (budget->last.now_ns < budget->admit_ns || budget->last.is_backed_up ||
	     budget->surge_from_ns || budget->balance_ns < 0))
		return;
	ARRAY_EACH(region, &budget->regions)
		if (region->probing == PROBING_WAITING && room) {
			region->probing = PROBING_EXACT;
			budget->admit_ns = budget->last.now_ns + ADMIT_NS;
			room--;
		}
}

/*
 * A window's length and the off period after it follow the peak rate, and not what this window
 * finds. Otherwise the windows would dwell in a program's cheap phases, and undercount.
 */
static void open_window(struct budget *budget)
{
	size_t count = budget->regions.count, room = budget->slow_removal ? 1 : SIZE_MAX;
	double cost = MAX(WINDOW_COST_NS, 1.5 * budget->cycle_overhead_ns), rate = 0, length, spare,
	       stretch;

	for (size_t i = 0, first = budget->next_sampled; i < count && room; i++) {
		struct budget_region *region = &budget->regions.items[(first + i) % count];

		if (region->probing != PROBING_OUT)
			continue;
		region->probing = PROBING_WINDOW;
		region->window_marked_ns = region->spent_ns;
		rate += region->peak_rate;
		budget->next_sampled = first + i + 1;
		room--;
	}
	rate = MIN(MAX(rate, 1e-6), budget->last.cpus);
	length = MIN(MAX(cost / rate, WINDOW_LEAST_NS), WINDOW_MOST_NS);
	spare = MAX(allowed_rate(budget) - exact_rate(budget, INFINITY), allowed_rate(budget) / 4);
	/* One random factor for both, so that every window stands for as many calls. */
	stretch = jitter(budget);
	budget->window_from_ns = budget->last.now_ns;
	budget->window_until_ns = budget->last.now_ns + (uint64_t)(length * stretch);
	budget->next_window_ns =
		budget->last.now_ns +
		(uint64_t)(MAX((rate * length + budget->cycle_overhead_ns) / spare, 2 * length) *
			   stretch);
	budget->window_limit_ns = 4 * cost;
	budget->window_cost_ns = budget->cycle_cost_ns = 0;
}

static void close_window(struct budget *budget)
{
	uint64_t now_ns = budget->last.now_ns;
	double length = (double)MAX(now_ns - budget->window_from_ns, 1);
	double room = allowed_rate(budget) * TO_RETURN - exact_rate(budget, INFINITY);
	/* The expensive regions slow the target, which makes the others look cheaper than they are.
	 */
	double speed = MAX(1 - budget->window_cost_ns / length / budget->last.cpus, 0.001);

	ARRAY_EACH(region, &budget->regions) {
		double rate = (double)(region->spent_ns - region->window_marked_ns) / length;
		/* A window can fall between two execs. */
		double if_exact = MAX(rate / speed, region->setup_rate);

		if (region->probing != PROBING_WINDOW)
			continue;
		region->peak_rate = MAX(rate, region->peak_rate * PEAK_DECAY);
		region->probing = PROBING_DRAIN;
		if (if_exact > room) {
			region->hot_until_ns = now_ns;
		} else if (now_ns - region->hot_until_ns >= COOL_NS) {
			region->probing = PROBING_EXACT;
			region->marked_ns = region->spent_ns;
			room -= if_exact;
		}
	}
	budget->window_until_ns = 0;
}

/* Calls in flight get time to end, while that is cheap; and more of it if it was too little. */
static void drain(struct budget *budget)
{
	bool waits = false;

	ARRAY_EACH(region, &budget->regions)
		waits |= region->probing == PROBING_DRAIN && region->in_flight;
	if (waits && budget->drain_cost_ns < budget->drain_allowance_ns)
		return;
	budget->drain_allowance_ns =
		waits ? MIN(budget->drain_allowance_ns * 4, DRAIN_MOST_NS)
		      : MAX(budget->drain_allowance_ns * PEAK_DECAY, DRAIN_LEAST_NS);
	budget->drain_cost_ns = 0;
	ARRAY_EACH(region, &budget->regions)
		if (region->probing == PROBING_DRAIN)
			region->probing = PROBING_OUT;
}

static void sample(struct budget *budget, double probes_ns)
{
	uint64_t now_ns = budget->last.now_ns;

	if (budget->window_until_ns) {
		budget->window_cost_ns += probes_ns;
		if (now_ns >= budget->window_until_ns ||
		    budget->window_cost_ns >= budget->window_limit_ns)
			close_window(budget);
	} else if (now_ns >= budget->next_window_ns && budget->balance_ns >= 0 &&
		   !budget->last.is_backed_up && !budget->surge_from_ns) {
		/* A drain that costs nothing can last until the next window. */
		ARRAY_EACH(region, &budget->regions)
			if (region->probing == PROBING_DRAIN && !budget->slow_removal)
				region->probing = PROBING_OUT;
		if (!count_regions(budget, PROBING_OUT))
			return;
		if (budget->window_from_ns)
			budget->cycle_overhead_ns +=
				(budget->cycle_cost_ns - budget->window_cost_ns -
				 exact_rate(budget, INFINITY) *
					 (double)(now_ns - budget->window_from_ns) -
				 budget->cycle_overhead_ns) /
				4;
		budget->cycle_overhead_ns = MAX(budget->cycle_overhead_ns, 0);
		open_window(budget);
	}
}

static void plan_wake(struct budget *budget, bool began_to_drain)
{
	/* Hooks raise no alarm, so they are looked at sooner while they are new or too expensive.
	 */
	bool watches_hooks =
		budget->hook_debt_ns > 0 || budget->last.now_ns < budget->started_ns + IDLE_NS;
	uint64_t now_ns = budget->last.now_ns,
		 wake_ns = now_ns + (watches_hooks ? IDLE_NS / 8 : IDLE_NS);
	bool drains = count_regions(budget, PROBING_DRAIN);
	uint64_t solvent_ns =
		now_ns + (uint64_t)(MAX(-budget->balance_ns, 0) / allowed_rate(budget));

	budget->alarm_ns = ALARM_NS;
	if (budget->window_until_ns) {
		wake_ns = budget->window_until_ns;
		budget->alarm_ns =
			(uint64_t)MAX(budget->window_limit_ns - budget->window_cost_ns, 1);
	} else if (drains || count_regions(budget, PROBING_OUT)) {
		wake_ns = MIN(wake_ns,
			      MAX(MAX(budget->next_window_ns, solvent_ns), now_ns + SURGE_NS / 2));
	}
	if (drains)
		budget->alarm_ns = (uint64_t)DRAIN_LEAST_NS / 2;
	if (began_to_drain && drains)
		wake_ns = MIN(wake_ns, now_ns + DRAIN_POLL_NS);
	/* A look in between shows whether it was only a burst. */
	if (budget->surge_from_ns)
		wake_ns =
			MIN(wake_ns, MIN(now_ns + SURGE_NS / 4, budget->surge_from_ns + SURGE_NS));
	if (count_regions(budget, PROBING_WAITING))
		wake_ns = MIN(wake_ns, now_ns + ADMIT_NS);
	budget->wake_ns = wake_ns;
	budget->is_pressed = (budget->window_until_ns || (began_to_drain && drains)) &&
			     wake_ns < now_ns + ADMIT_NS;
}

void budget_step(struct budget *budget, const struct budget_reading *reading)
{
	double elapsed = (double)MAX(reading->now_ns - budget->last.now_ns, 1), exact_ns = 0;
	bool drained = count_regions(budget, PROBING_DRAIN);
	double probes_ns = settle(budget, reading);

	ARRAY_EACH(region, &budget->regions) {
		if (region->probing == PROBING_EXACT)
			exact_ns += (double)(region->spent_ns - region->stepped_ns);
		region->stepped_ns = region->spent_ns;
	}
	if (drained)
		budget->drain_cost_ns += probes_ns - exact_ns;
	budget->exact_balance_ns = rebalance(budget, budget->exact_balance_ns, elapsed, exact_ns);
	watch_exact(budget, exact_ns / elapsed);
	if (!drained && count_regions(budget, PROBING_DRAIN) && !budget->window_until_ns)
		budget->next_window_ns = MAX(budget->next_window_ns, reading->now_ns + ADMIT_NS);
	sample(budget, probes_ns - exact_ns);
	/* A call may have begun since `in_flight` was read, so a drain lasts at least one step. */
	if (drained)
		drain(budget);
	admit(budget);
	plan_wake(budget, !drained);
}

void budget_window_opened(struct budget *budget, const struct budget_reading *reading)
{
	uint64_t delay_ns = reading->now_ns - budget->window_from_ns;

	settle(budget, reading);
	budget->window_from_ns += delay_ns;
	budget->window_until_ns += delay_ns;
	budget->wake_ns += delay_ns;
	ARRAY_EACH(region, &budget->regions)
		region->stepped_ns = region->window_marked_ns = region->spent_ns;
}

bool budget_is_tight(const struct budget *budget)
{
	return budget->hook_rate + budget->follow_rate + exact_rate(budget, INFINITY) >
	       budget->share / 4;
}

bool budget_affords_hooks(const struct budget *budget)
{
	return budget->hook_debt_ns <= 0 && !budget->hooks_too_expensive;
}

void budget_suspend(struct budget *budget)
{
	ARRAY_EACH(region, &budget->regions)
		region->probing =
			region->probing == PROBING_EXACT || region->probing == PROBING_WAITING
				? PROBING_WAITING
				: PROBING_OUT;
	budget->window_until_ns = budget->surge_from_ns = 0;
}

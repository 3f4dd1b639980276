#include "budget/budget.h"

#include "base/clock.h"
#include "budget/accounts.h"
#include "budget/bucket.h"
#include "budget/windows.h"

#include <sys/param.h>

/* Shares of what the probes may cost. */
static constexpr double FOR_EXACT = 0.5;
static constexpr double FOR_SPARED = 0.4;
static constexpr double SURGE = 2;
static constexpr double FOR_EACH_HIDDEN = 0.02;
static constexpr double STACKS_YIELD = 0.25; /* of their rate, before a debt stops the windows */
/* What a surge may be charged on each CPU: under 1 ms of real delay, but more with a large budget.
 */
static constexpr double SURGE_NS = 700e3;
static constexpr double SURGE_SAVINGS_NS = 30e6;
/* What a region's hits may cost on each CPU while it waits for calls to end. */
static constexpr double DRAIN_COST_NS = 120e3;
static constexpr uint64_t DRAIN_POLL_NS = 100 * NS_PER_US;
static constexpr uint64_t IDLE_NS = NS_PER_S;
static constexpr uint64_t ADMIT_NS = 20 * NS_PER_MS;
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
		.started_ns = reading->now_ns,
	};
	accounts_start(budget);
	windows_start(budget, seed);
}

int budget_add_region(struct budget *budget)
{
	return ARRAY_PUSH(&budget->regions) ? 0 : -ENOMEM;
}

void budget_free(struct budget *budget)
{
	ARRAY_FREE(&budget->regions);
}

static double surge_limit_ns(const struct budget *budget)
{
	return MAX(SURGE_NS, budget->share * SURGE_SAVINGS_NS) * budget->last.cpus;
}

/* Samples the most expensive exact regions, until the others cost at most `room` for each ns. */
static void demote(struct budget *budget, double room)
{
	double low = 0, high = accounts_exact_rate(budget, INFINITY);

	if (high <= room)
		return;
	for (int halving = 0; halving < 24; halving++) {
		double ceiling = (low + high) / 2;

		*(accounts_exact_rate(budget, ceiling) <= room ? &low : &high) = ceiling;
	}
	ARRAY_EACH(region, &budget->regions)
		if (region->probing == PROBING_EXACT && accounts_marked_rate(budget, region) > low)
			windows_take_region(budget, region, accounts_marked_rate(budget, region));
	budget->exact_rate = MIN(budget->exact_rate, room);
}

/* Once it is called, windows tell as much of it, and it must not starve them. */
static void demote_hidden(struct budget *budget)
{
	ARRAY_EACH(region, &budget->regions)
		if (region->is_hidden && region->probing == PROBING_EXACT && region->step.calls &&
		    accounts_marked_rate(budget, region) >
			    accounts_allowed_rate(budget) * FOR_EACH_HIDDEN)
			windows_take_region(budget, region, accounts_marked_rate(budget, region));
}

static void watch_exact(struct budget *budget)
{
	double allowed = accounts_allowed_rate(budget);
	double rate = accounts_exact_rate(budget, INFINITY);
	bool is_old = budget->last.now_ns - budget->mark_ns >= IDLE_NS;
	bool was_calm = !budget->surge_ns;

	budget->surge_ns = -bucket_balance(-budget->surge_ns, allowed * SURGE, 0,
					   budget->step.elapsed_ns, budget->step.exact_ns);
	/* A surge is too short to give a rate for the regions that it has hardly touched. */
	if (budget->surge_ns > surge_limit_ns(budget))
		demote(budget, MAX(allowed * FOR_EXACT, rate / 10));
	else if ((budget->exact_balance_ns < 0 && rate > allowed) ||
		 (is_old && rate > allowed * (1 + FOR_EXACT) / 2))
		demote(budget, allowed * FOR_EXACT);
	else if (!is_old && !(was_calm && budget->surge_ns))
		return;
	if (budget->surge_ns > surge_limit_ns(budget))
		budget->surge_ns = 0;
	accounts_set_mark(budget);
}

static void watch_spared(struct budget *budget)
{
	budget->spared_debt_ns =
		-bucket_balance(-budget->spared_debt_ns, accounts_allowed_rate(budget) * FOR_SPARED,
				0, budget->step.elapsed_ns, budget->step.spared_ns);
	if (budget->spared_debt_ns > surge_limit_ns(budget)) {
		budget->spared_too_expensive = true;
		budget->spared_debt_ns = 0;
	}
}

/* Where removal is slow, few regions are attached at a time, so that few can be hot at a time. */
static void admit(struct budget *budget)
{
	size_t room = budget->slow_removal ? ADMITTED_AT_ONCE : SIZE_MAX;

	if (budget->slow_removal &&
	    (budget->last.now_ns < budget->admit_ns || budget->last.is_backed_up ||
	     budget->surge_ns || budget->balance_ns < 0))
		return;
	ARRAY_EACH(region, &budget->regions)
		if (region->probing == PROBING_WAITING && room) {
			region->probing = PROBING_EXACT;
			budget->admit_ns = budget->last.now_ns + ADMIT_NS;
			room--;
		}
}

/*
 * Calls in flight get time to end, while that is cheap. One may have begun since `in_flight` was
 * read, so this comes before a step's new drains.
 */
static void end_drains(struct budget *budget)
{
	ARRAY_EACH(region, &budget->regions) {
		if (!region->is_draining)
			continue;
		region->sampled.drain_ns += (double)region->step.spent_ns;
		region->is_draining = region->in_flight &&
				      region->sampled.drain_ns < DRAIN_COST_NS * budget->last.cpus;
	}
}

static size_t count_drains(const struct budget *budget)
{
	size_t count = 0;

	ARRAY_EACH(region, &budget->regions)
		count += region->is_draining;
	return count;
}

static void plan_wake(struct budget *budget, bool began_to_drain)
{
	uint64_t now_ns = budget->last.now_ns;
	/* Hooks raise no alarm, so they are looked at sooner while they are new or too expensive.
	 */
	bool watches_hooks = budget->hook_debt_ns > 0 || now_ns < budget->started_ns + IDLE_NS;

	budget->wake_ns = now_ns + (watches_hooks ? IDLE_NS / 8 : IDLE_NS);
	/* The first step of a surge sets the mark, and the second can end it. */
	budget->alarm_ns =
		(uint64_t)(budget->surge_ns ? MAX(1.1 * surge_limit_ns(budget) - budget->surge_ns,
						  surge_limit_ns(budget) / 4)
					    : surge_limit_ns(budget) / 2);
	if (count_drains(budget))
		budget->alarm_ns = (uint64_t)(DRAIN_COST_NS * budget->last.cpus);
	if (began_to_drain)
		budget->wake_ns = now_ns + DRAIN_POLL_NS;
	if (budget_count_regions(budget, PROBING_WAITING))
		budget->wake_ns = MIN(budget->wake_ns, now_ns + ADMIT_NS);
	windows_plan_wake(budget);
	budget->is_pressed =
		(budget->windows.is_open || began_to_drain) && budget->wake_ns < now_ns + ADMIT_NS;
}

void budget_step(struct budget *budget, const struct budget_reading *reading)
{
	size_t drains;

	accounts_settle(budget, reading);
	end_drains(budget);
	demote_hidden(budget);
	drains = count_drains(budget);
	watch_exact(budget);
	watch_spared(budget);
	windows_step(budget);
	admit(budget);
	plan_wake(budget, count_drains(budget) > drains);
}

void budget_window_opened(struct budget *budget, const struct budget_reading *reading)
{
	accounts_settle(budget, reading);
	budget->windows.spent_ns += budget->step.sampled_ns + budget->step.tool_ns;
	budget->windows.from_ns = reading->now_ns;
	plan_wake(budget, false);
}

bool budget_is_tight(const struct budget *budget)
{
	return budget->hook_rate + budget->follow_rate + accounts_exact_rate(budget, INFINITY) >
	       budget->share / 4;
}

double budget_rate_for_stacks(const struct budget *budget)
{
	double whole = budget->share * budget->last.cpus;
	double debt = budget_count_regions(budget, PROBING_OUT)
			      ? MIN(MAX(-budget->balance_ns, 0) * 2 / accounts_credit_ns(budget), 1)
			      : 0;

	return MAX(whole - budget->hook_rate, whole / 4) * (1 - STACKS_YIELD * debt);
}

bool budget_affords_hooks(const struct budget *budget)
{
	return budget->hook_debt_ns <= 0 && !budget->hooks_too_expensive;
}

void budget_suspend(struct budget *budget)
{
	ARRAY_EACH(region, &budget->regions) {
		region->probing =
			region->probing == PROBING_EXACT || region->probing == PROBING_WAITING
				? PROBING_WAITING
				: PROBING_OUT;
		region->is_draining = false;
	}
	budget->windows.is_open = false;
	budget->surge_ns = 0;
}

#include "budget/accounts.h"

#include "budget/bucket.h"

#include <sys/param.h>

/* A share of the budget. The margin covers the first surge, and spending that is not yet seen. */
static constexpr double SPENDABLE = 0.9;
static constexpr double SAVINGS_NS = 1e9; /* a balance holds this much time's budget */
static constexpr double CREDIT_NS = 300e6;
/* Hooks may pass the budget by this much time's worth. */
static constexpr double HOOK_GRACE_NS = 1e9;

void accounts_start(struct budget *budget)
{
	budget->balance_ns = budget->share * (1 - SPENDABLE) * SAVINGS_NS;
	budget->exact_balance_ns = budget->share / 2 * SAVINGS_NS;
	accounts_set_mark(budget);
}

double accounts_allowed_rate(const struct budget *budget)
{
	double all = budget->share * SPENDABLE * budget->last.cpus;

	return MAX(all - budget->hook_rate - budget->follow_rate, all / 5);
}

double accounts_credit_ns(const struct budget *budget)
{
	double age_ns = (double)(budget->last.now_ns - budget->started_ns);

	return budget->share * budget->last.cpus *
	       (CREDIT_NS + MIN((1 - SPENDABLE) / 2 * age_ns, SAVINGS_NS));
}

void accounts_set_mark(struct budget *budget)
{
	budget->mark_ns = budget->last.now_ns;
	ARRAY_EACH(region, &budget->regions)
		region->marked_ns = region->totals.spent_ns;
}

double accounts_marked_rate(const struct budget *budget, const struct budget_region *region)
{
	return (double)(region->totals.spent_ns - region->marked_ns) /
	       (double)MAX(budget->last.now_ns - budget->mark_ns, 1);
}

double accounts_exact_rate(const struct budget *budget, double ceiling)
{
	double sum = 0;

	ARRAY_EACH(region, &budget->regions)
		if (region->probing == PROBING_EXACT &&
		    accounts_marked_rate(budget, region) <= ceiling)
			sum += accounts_marked_rate(budget, region);
	return sum;
}

/* Moves an average over about a second. */
static void update_rate(double *rate, uint64_t cost_ns, double elapsed_ns)
{
	*rate += ((double)cost_ns - *rate * elapsed_ns) / MAX(elapsed_ns, 1e9);
}

static void settle_region(struct budget_region *region, double elapsed_ns)
{
	const struct region_totals *now = &region->totals, *before = &region->settled;

	region->step = (struct region_totals){now->spent_ns - before->spent_ns,
					      now->setup_ns - before->setup_ns,
					      now->calls - before->calls};
	region->settled = *now;
	update_rate(&region->setup_rate, region->step.setup_ns, elapsed_ns);
	if (probing_accepts(region->probing) && region->step.spent_ns > region->step.setup_ns) {
		region->observed.spent_ns += region->step.spent_ns - region->step.setup_ns;
		region->observed.calls += region->step.calls;
	}
}

static void settle_hooks(struct budget *budget, uint64_t hooks_ns, double elapsed_ns)
{
	double whole_rate = budget->share * budget->last.cpus;

	update_rate(&budget->hook_rate, hooks_ns, elapsed_ns);
	budget->hook_debt_ns =
		-bucket_balance(-budget->hook_debt_ns, whole_rate, 0, elapsed_ns, (double)hooks_ns);
	if (budget->hook_debt_ns > whole_rate * HOOK_GRACE_NS) {
		budget->hooks_too_expensive = true;
		budget->hook_debt_ns = budget->hook_rate = 0;
	}
}

void accounts_settle(struct budget *budget, const struct budget_reading *reading)
{
	struct budget_reading before = budget->last;
	struct budget_costs *step = &budget->step;
	double allowed;

	budget->last = *reading;
	*step = (struct budget_costs){.elapsed_ns = (double)(reading->now_ns - before.now_ns),
				      .spared_ns = (double)(reading->spared_ns - before.spared_ns),
				      .tool_ns = (double)(reading->tool_ns - before.tool_ns)};
	ARRAY_EACH(region, &budget->regions) {
		settle_region(region, step->elapsed_ns);
		*(region->probing == PROBING_EXACT ? &step->exact_ns : &step->sampled_ns) +=
			(double)region->step.spent_ns;
	}
	update_rate(&budget->follow_rate, reading->follow_ns - before.follow_ns, step->elapsed_ns);
	update_rate(&budget->exact_rate, (uint64_t)(step->exact_ns + step->spared_ns),
		    step->elapsed_ns);
	settle_hooks(budget, reading->hooks_ns - before.hooks_ns, step->elapsed_ns);
	allowed = accounts_allowed_rate(budget);
	budget->balance_ns =
		bucket_balance(budget->balance_ns, allowed, SAVINGS_NS, step->elapsed_ns,
			       step->exact_ns + step->sampled_ns + step->spared_ns + step->tool_ns);
	budget->exact_balance_ns = bucket_balance(budget->exact_balance_ns, allowed, SAVINGS_NS,
						  step->elapsed_ns, step->exact_ns);
}

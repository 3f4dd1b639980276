#include "budget/windows.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "budget/accounts.h"

#include <math.h>
#include <sys/param.h>

/*
 * What a window's hits are meant to cost on each CPU, unless the budget has room for more. To
 * attach and detach costs about as much, and a shorter window sees too little of a server's round
 * of work.
 */
static constexpr double WINDOW_COST_NS = 300e3;
static constexpr double WINDOW_LEAST_NS = 250e3;
static constexpr double WINDOW_MOST_NS = 50e6;
static constexpr double PERIOD_LEAST_NS = 25e6;
static constexpr double CUT_FACTOR = 1.8;
static constexpr double PEAK_DECAY = 0.95;
static constexpr double MEAN_WINDOWS = 32;
/* So many counting windows earn a region one in which it is timed. */
static constexpr double TIMING_PRICE = 6;
static constexpr double FIRST_CREDIT = 4; /* a short phase is timed too */
/* Further regions stay out of a window once its probes cost this much for each ns of work. */
static constexpr double DENSITY_MOST = 3;
static constexpr double TO_RETURN = 0.3; /* a share of what the probes may cost */
static constexpr uint64_t COOL_NS = 2 * NS_PER_S;
static constexpr uint64_t COOL_MOST_NS = 64 * NS_PER_S;
static constexpr uint64_t PAUSE_NS = 3 * NS_PER_MS;
enum {
	RUNNING_MOST = 32,
	IDLE_MOST = 16
};

void windows_start(struct budget *budget, uint64_t seed)
{
	budget->windows = (struct windows){.random = seed | 1, .cycle_ns = 3 * WINDOW_COST_NS};
}

/* Uniform in [0.5, 1.5). */
static double jitter(struct windows *windows)
{
	windows->random = windows->random * 6364136223846793005U + 1442695040888963407U;
	return 0.5 + ldexp((double)(windows->random >> 11), -53);
}

void windows_take_region(struct budget *budget, struct budget_region *region, double rate)
{
	uint64_t now_ns = budget->last.now_ns;

	region->probing = PROBING_OUT;
	region->is_draining = true;
	/* An entry costs about a quarter of what all of a call's probes do. */
	region->sampled = (struct sampled_region){
		.peak_rate = rate / 4, .credit = FIRST_CREDIT, .calm_from_ns = now_ns};
	/* Windows do not see what others' calls cost at its return sites, so they may be wrong
	 * again. */
	region->cool_ns = region->cool_ns && now_ns - region->returned_ns < COOL_NS
				  ? MIN(4 * region->cool_ns, COOL_MOST_NS)
				  : COOL_NS;
	budget->windows.peak_rate = MAX(budget->windows.peak_rate, rate / 4);
	if (region->is_hidden)
		return;
	budget->windows.next_ns = now_ns + PAUSE_NS;
	budget->windows.is_owed = !budget->slow_removal && !budget_pays_for_setup(budget);
}

static double spare_rate(const struct budget *budget)
{
	double allowed = accounts_allowed_rate(budget);

	return MAX(allowed - budget->exact_rate, allowed / 4);
}

static double window_cost_ns(const struct budget *budget)
{
	return MAX(WINDOW_COST_NS * budget->last.cpus, spare_rate(budget) * PERIOD_LEAST_NS / 2);
}

static bool is_running(const struct budget_region *region)
{
	return region->sampled.last_density > 0;
}

/* Takes regions in turn, from `*next` on. Returns the sum of their peak rates. */
static double choose(struct budget *budget, bool running, size_t *next, size_t *room)
{
	size_t count = budget->regions.count;
	double rate = 0, density = 0;

	for (size_t i = 0, first = *next; i < count && *room; i++) {
		struct budget_region *region = &budget->regions.items[(first + i) % count];

		if (region->probing != PROBING_OUT || is_running(region) != running)
			continue;
		/* Windows are then too few to share with rivals. */
		if (region->is_hidden && budget->slow_removal)
			continue;
		if (density && density + region->sampled.last_density > DENSITY_MOST)
			break;
		region->probing = PROBING_COUNT;
		density += region->sampled.last_density;
		rate += region->sampled.peak_rate;
		*next = first + i + 1;
		--*room;
	}
	return rate;
}

static void open_window(struct budget *budget, double length_ns, double limit_ns)
{
	struct windows *windows = &budget->windows;

	windows->is_open = true;
	windows->from_ns = budget->last.now_ns;
	windows->length_ns = length_ns;
	windows->limit_ns = limit_ns;
	windows->cost_ns = 0;
	ARRAY_EACH(region, &budget->regions)
		region->sampled.window = (struct region_totals){};
}

/*
 * A window's length and the gap after it follow slow averages, and not what this window finds.
 * Otherwise the windows would dwell in a program's cheap phases.
 */
static void open_counting(struct budget *budget)
{
	struct windows *windows = &budget->windows;
	size_t running = RUNNING_MOST, idle = IDLE_MOST;
	double cost_ns = window_cost_ns(budget), rate, length_ns, period_ns;

	if (budget->slow_removal) {
		running = 1;
		idle = jitter(windows) < 0.75;
	}
	rate = choose(budget, false, &windows->next_idle, &idle) +
	       choose(budget, true, &windows->next_running, &running);
	if (!budget_count_regions(budget, PROBING_COUNT))
		rate = choose(budget, false, &windows->next_idle, &running);
	if (windows->from_ns)
		windows->cycle_ns +=
			(MIN(windows->spent_ns, 2 * windows->cycle_ns) - windows->cycle_ns) / 8;
	windows->spent_ns = 0;
	budget->was_prompted = TAKE_OR(windows->is_owed, false);
	/* Regions that run in turn do not reach their peaks together. */
	rate = windows->peak_rate ? MIN(rate, windows->peak_rate) : rate;
	length_ns = cost_ns / MIN(MAX(rate, 1e-6), budget->last.cpus);
	length_ns = MIN(MAX(length_ns, WINDOW_LEAST_NS), WINDOW_MOST_NS);
	period_ns = MAX(windows->cycle_ns / spare_rate(budget), 3 * length_ns);
	period_ns *= 1 + MAX(-budget->balance_ns, 0) / accounts_credit_ns(budget);
	windows->next_ns = budget->last.now_ns + (uint64_t)(period_ns * jitter(windows));
	open_window(budget, length_ns, CUT_FACTOR * cost_ns);
}

/* It comes straight after the counting window that earned it, and takes a fixed number of hits. */
static void open_timing(struct budget *budget)
{
	ARRAY_EACH(region, &budget->regions)
		if (region->probing == PROBING_OUT && region->sampled.credit > TIMING_PRICE - 1) {
			region->probing = PROBING_TIME;
			region->sampled.credit -= TIMING_PRICE;
		}
	budget->windows.timing_ns = 0;
	open_window(budget, budget->windows.length_ns, window_cost_ns(budget));
}

/* Credit follows the calls, so a phase is timed in proportion to its calls, not to its length. */
static void note_density(struct sampled_region *sampled, double density)
{
	sampled->last_density = density;
	sampled->windows = MIN(sampled->windows + 1, MEAN_WINDOWS);
	sampled->density += (density - sampled->density) / sampled->windows;
	if (density)
		sampled->credit += MIN(density / sampled->density, TIMING_PRICE);
}

/* Whether its windows have long shown that it would cost less than `*room` if it were exact. */
static bool has_cooled(struct budget_region *region, uint64_t now_ns, double work_ns, double *room)
{
	struct sampled_region *sampled = &region->sampled;
	double call_ns = (double)region->observed.spent_ns / (double)MAX(region->observed.calls, 1);
	double rate;

	sampled->calm_cost_ns +=
		MAX(call_ns * (double)sampled->window.calls, (double)sampled->window.spent_ns);
	sampled->calm_work_ns += work_ns;
	/* A window can fall between two execs. */
	rate = MAX(sampled->calm_cost_ns / sampled->calm_work_ns, region->setup_rate);
	if (rate <= *room && now_ns - sampled->calm_from_ns >= region->cool_ns) {
		*room -= rate;
		return true;
	}
	if ((rate - *room) * sampled->calm_work_ns > 3 * call_ns) {
		sampled->calm_from_ns = now_ns;
		sampled->calm_cost_ns = sampled->calm_work_ns = 0;
	}
	return false;
}

static void close_counting(struct budget *budget)
{
	struct windows *windows = &budget->windows;
	uint64_t now_ns = budget->last.now_ns;
	double length_ns = (double)MAX(now_ns - windows->from_ns, 1), cpus = budget->last.cpus;
	double room = accounts_allowed_rate(budget) * TO_RETURN - budget->exact_rate;
	/* The probes slow the target, which makes them look cheaper than they are. */
	double work_ns = MAX(length_ns - windows->cost_ns / cpus, length_ns / 10);

	if (budget_count_regions(budget, PROBING_COUNT))
		windows->peak_rate =
			MAX(windows->cost_ns / length_ns, windows->peak_rate * PEAK_DECAY);
	ARRAY_EACH(region, &budget->regions) {
		struct sampled_region *sampled = &region->sampled;
		double spent_ns = (double)sampled->window.spent_ns;

		if (region->probing != PROBING_COUNT)
			continue;
		sampled->peak_rate = MAX(spent_ns / length_ns, sampled->peak_rate * PEAK_DECAY);
		note_density(sampled, sampled->window.calls ? spent_ns / work_ns / cpus : 0);
		sampled->credit = region->is_hidden ? 0 : sampled->credit;
		region->probing = PROBING_OUT;
		if (!region->is_hidden && has_cooled(region, now_ns, work_ns, &room)) {
			region->probing = PROBING_EXACT;
			region->is_draining = false;
			region->returned_ns = now_ns;
			region->marked_ns = region->totals.spent_ns;
		} else if (sampled->credit >= TIMING_PRICE) {
			windows->timing_ns = now_ns + PAUSE_NS;
		}
	}
}

static void close_window(struct budget *budget)
{
	budget->windows.is_open = false;
	close_counting(budget);
	ARRAY_EACH(region, &budget->regions)
		if (region->probing == PROBING_TIME) {
			region->probing = PROBING_OUT;
			region->is_draining = true;
			region->sampled.drain_ns = 0;
		}
}

static uint64_t due_ns(const struct budget *budget)
{
	const struct windows *windows = &budget->windows;
	/* Only a deep debt is waited for. Each wakeup to look at it adds to it. */
	double debt_ns =
		-budget->balance_ns > accounts_credit_ns(budget) && !budget->windows.is_owed
			? -budget->balance_ns - accounts_credit_ns(budget) / 2
			: 0;

	if (windows->is_open)
		return windows->from_ns + (uint64_t)windows->length_ns;
	return windows->timing_ns
		       ?: MAX(windows->next_ns,
			      budget->last.now_ns +
				      (uint64_t)(debt_ns / accounts_allowed_rate(budget)));
}

static bool needs_windows(const struct budget *budget)
{
	ARRAY_EACH(region, &budget->regions)
		if (region->probing == PROBING_OUT && !region->is_hidden)
			return true;
	return false;
}

void windows_step(struct budget *budget)
{
	struct windows *windows = &budget->windows;
	bool is_due = budget->last.now_ns >= due_ns(budget);

	windows->spent_ns += budget->step.sampled_ns + budget->step.tool_ns;
	if (windows->is_open) {
		windows->cost_ns += budget->step.sampled_ns;
		ARRAY_EACH(region, &budget->regions) {
			region->sampled.window.spent_ns += region->step.spent_ns;
			region->sampled.window.calls += region->step.calls;
		}
		budget->was_cut = !is_due;
		if (is_due || windows->cost_ns >= windows->limit_ns)
			close_window(budget);
	} else if (is_due && !budget->last.is_backed_up && needs_windows(budget)) {
		(windows->timing_ns ? open_timing : open_counting)(budget);
	}
}

void windows_plan_wake(struct budget *budget)
{
	const struct windows *windows = &budget->windows;
	uint64_t soonest_ns = budget->last.now_ns + (windows->is_open ? 0 : PAUSE_NS);

	if (windows->is_open || needs_windows(budget))
		budget->wake_ns = MIN(budget->wake_ns, MAX(due_ns(budget), soonest_ns));
	if (windows->is_open)
		budget->alarm_ns = (uint64_t)MAX(windows->limit_ns - windows->cost_ns, 1);
}

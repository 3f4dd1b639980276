#include "budget_world.h"

#include "base/clock.h"

#include <math.h>
#include <sys/param.h>

enum {
	TICK_NS = 20 * NS_PER_US,
	STEP_COST_NS = 10 * NS_PER_US,
	BATCH_COST_NS = 30 * NS_PER_US,
	MOVE_COST_NS = 100 * NS_PER_US
};

static bool is_early(const struct world_region *region, double work_ns)
{
	return !region->period_ns || fmod(work_ns, region->period_ns) < region->on_ns;
}

/* In the work from its start on. */
static double calls_until(const struct world_region *region, double work_ns)
{
	double early_ns = work_ns;

	if (region->period_ns)
		early_ns = floor(work_ns / region->period_ns) * region->on_ns +
			   fmin(fmod(work_ns, region->period_ns), region->on_ns);
	return early_ns / region->every_ns +
	       (region->else_every_ns ? (work_ns - early_ns) / region->else_every_ns : 0);
}

static double calls_in(const struct world_region *region, double from_ns, double work_ns)
{
	double until_ns = MIN(from_ns + work_ns, region->until_ns ?: INFINITY);

	from_ns = MAX(from_ns, region->from_ns);
	if (until_ns <= from_ns || isinf(region->every_ns))
		return 0;
	return calls_until(region, until_ns) - calls_until(region, from_ns);
}

static void end_stretch(struct world *world)
{
	struct work_record records[WORLD_REGIONS + 1];
	struct stretch *stretch = &world->stretch;
	struct work_record record = {.aggregate = 1, .program = 1, .window = stretch->window};
	size_t count = 0;

	for (size_t i = 0; i < world->count; i++) {
		struct world_region *region = &world->regions[i];

		record.region = i;
		record.calls = (uint32_t)(region->counted - region->sent);
		region->sent += record.calls;
		if (record.calls)
			records[count++] = record;
	}
	record.calls = 0;
	record.cpu_ns = (uint64_t)world->cpu_ns;
	record.probe_ns = record.measured_ns = (uint64_t)world->probe_ns;
	if (record.cpu_ns)
		records[count++] = record;
	estimates_add(&world->estimates,
		      &(struct stretch){records, count, stretch->window, stretch->from_ns,
					world->reading.now_ns, stretch->setup_ns,
					.was_prompted = world->budget.was_prompted,
					.was_cut = world->budget.was_cut});
	*stretch = (struct stretch){.from_ns = world->reading.now_ns};
	if (budget_count_regions(&world->budget, PROBING_COUNT))
		stretch->window = ++world->windows;
	world->cpu_ns = world->probe_ns = 0;
}

static void step(struct world *world)
{
	struct budget *budget = &world->budget;
	bool moved = false;

	for (size_t i = 0; i < world->count; i++) {
		const struct world_region *region = &world->regions[i];

		budget->regions.items[i].totals = (struct region_totals){
			(uint64_t)region->spent_ns, (uint64_t)region->setup_ns,
			(uint64_t)(region->seen + region->counted)};
		budget->regions.items[i].in_flight = world->reading.now_ns < region->busy_until_ns;
	}
	budget_step(budget, &world->reading);
	for (size_t i = 0; i < world->count; i++)
		moved |= budget->regions.items[i].probing != world->regions[i].probing;
	if (moved && world->reading.now_ns)
		end_stretch(world);
	for (size_t i = 0; i < world->count; i++) {
		struct world_region *region = &world->regions[i];

		region->probing = budget->regions.items[i].probing;
		region->sites = budget_sites_of(&budget->regions.items[i]);
		world->estimates.regions.items[i].probing = region->probing;
		if (region->probing == PROBING_OUT && !region->sites && !region->first_out_ns)
			region->first_out_ns = world->reading.now_ns;
	}
	world->reading.tool_ns += moved ? MOVE_COST_NS : STEP_COST_NS;
	world->alarm_ns = (double)budget->alarm_ns;
	world->hooks_were_too_expensive |= budget->hooks_too_expensive;
}

static void exec(struct world *world)
{
	double each_ns = breakpoint_share_ns(world->prices, (struct breakpoints){1, 1},
					     (struct code_changes){.mappings = 1});

	for (size_t i = 0; i < world->count; i++) {
		struct world_region *region = &world->regions[i];
		double paid_ns = region->sites ? each_ns : 0;

		region->setup_ns += each_ns;
		region->spent_ns += paid_ns;
		world->alarm_ns -= paid_ns;
		world->stall_ns += paid_ns;
		world->stretch.setup_ns += paid_ns;
	}
	world->next_exec_ns += world->exec_every_ns;
	world->execs++;
	world->unread_execs++;
	world->batched_execs += world->batching.is_on;
}

static void follow(struct world *world)
{
	struct batching *batching = &world->batching;
	double cost_ns = batching->is_on ? BATCH_COST_NS : world->follow_ns;

	if (batching->is_on ? world->reading.now_ns < batching->wake_ns : !world->unread_execs)
		return;
	world->reading.follow_ns += (uint64_t)cost_ns;
	batching_step(batching, world->reading.now_ns, world->unread_execs, cost_ns, world->share);
	world->unread_execs = 0;
}

/* Returns how much of a tick goes to breakpoints. */
static double run_programs(struct world *world)
{
	double stall_ns;

	if (world->exec_every_ns && world->work_ns >= world->next_exec_ns &&
	    (!world->exec_until_ns || world->work_ns < world->exec_until_ns))
		exec(world);
	follow(world);
	stall_ns = fmin(world->stall_ns, TICK_NS);
	world->stall_ns -= stall_ns;
	return stall_ns;
}

/* What one of its calls costs now, as it is charged. */
static double call_ns(const struct world *world, const struct world_region *region)
{
	return (region->sites >= SITES_ENTRIES ? world->entry_ns : 0) +
	       (region->sites == SITES_ALL ? world->exit_ns : 0);
}

static double backlog_ns(const struct world *world, uint64_t until_ns)
{
	if (!world->arrival_ns)
		return INFINITY;
	return world->arrival_ns * ceil((double)until_ns / world->arrive_every_ns) - world->work_ns;
}

static void make_calls(struct world *world, struct world_region *region, double calls)
{
	double probe_ns = calls * call_ns(world, region);

	region->calls += calls;
	region->seen += probing_accepts(region->probing) ? calls : 0;
	region->counted += region->probing == PROBING_COUNT ? calls : 0;
	if (region->probing == PROBING_EXACT)
		region->seen_exactly += calls;
	if (region->probing == PROBING_TIME && is_early(region, world->work_ns))
		region->timed_early += calls;
	region->spent_ns += probe_ns;
	world->alarm_ns -= probe_ns;
	world->probe_ns += probe_ns;
}

/* The CPU time for so much more work, with the probes that are in. */
static double cpu_for(const struct world *world, double work_ns)
{
	double probes_ns = 0;

	for (const struct world_region *region = world->regions;
	     region < world->regions + world->count; region++)
		if (region->sites)
			probes_ns +=
				calls_in(region, world->work_ns, work_ns) * call_ns(world, region);
	return work_ns + probes_ns * (1 + world->excess);
}

/* While no probe is in and nothing else happens, it runs up to the next step at once. */
static uint64_t tick_ns(const struct world *world, uint64_t until_ns)
{
	bool is_busy = world->exec_every_ns;

	for (size_t i = 0; i < world->count; i++)
		is_busy |= world->regions[i].sites != SITES_NONE;
	until_ns = MIN(until_ns, world->budget.wake_ns);
	if (is_busy || until_ns < world->reading.now_ns + TICK_NS)
		return TICK_NS;
	return MIN(until_ns - world->reading.now_ns,
		   MAX((uint64_t)world->arrive_every_ns / 20 ?: UINT64_MAX, TICK_NS));
}

static void tick(struct world *world, uint64_t length_ns)
{
	double stall_ns = run_programs(world), left_ns = (double)length_ns - stall_ns;
	double work_ns = fmin(left_ns, backlog_ns(world, world->reading.now_ns + 1)), cpu_ns;

	if (work_ns > 0)
		work_ns *= fmin(left_ns / cpu_for(world, work_ns), 1);
	for (size_t i = 0; i < world->count; i++)
		make_calls(world, &world->regions[i],
			   calls_in(&world->regions[i], world->work_ns, work_ns));
	cpu_ns = cpu_for(world, work_ns);
	world->cpu_ns += stall_ns + cpu_ns;
	world->work_ns += work_ns;
	world->lost_ns += stall_ns + cpu_ns - work_ns;
	world->reading.hooks_ns += (uint64_t)((double)length_ns * world->hook_share);
	world->reading.now_ns += length_ns;
}

void world_run(struct world *world, uint64_t until_ns)
{
	if (!world->reading.now_ns) {
		world->reading.cpus = 1;
		budget_start(&world->budget, world->share, world->slow_removal, 2 * world->seed,
			     &world->reading);
		for (size_t i = 0; i < world->count; i++) {
			budget_add_region(&world->budget);
			ARRAY_PUSH(&world->estimates.regions);
		}
	}
	for (; world->reading.now_ns < until_ns; tick(world, tick_ns(world, until_ns)))
		if (world->reading.now_ns >= world->budget.wake_ns || world->alarm_ns <= 0)
			step(world);
}

struct outcome_ratio world_estimate(struct world *world, size_t index)
{
	const struct world_region *region = &world->regions[index];
	struct outcome_ratio ratio = {region->seen / region->calls, 0};
	struct budget_report report = {};

	end_stretch(world);
	estimates_report(&world->estimates, &report);
	ARRAY_EACH(unseen, &report.calls)
		if (unseen->region == index) {
			ratio.calls += unseen->calls / region->calls;
			ratio.error = (unseen->noise + unseen->bias) / region->calls;
		}
	if (!report.regions.items[index].has_rate)
		ratio = (struct outcome_ratio){NAN, NAN};
	budget_report_free(&report);
	return ratio;
}

void world_free(struct world *world)
{
	budget_free(&world->budget);
	estimates_free(&world->estimates);
}

#include "budget_world.h"

#include "base/clock.h"

#include <math.h>

enum {
	TICK_NS = 20 * NS_PER_US,
	STEP_COST_NS = 10 * NS_PER_US,
	BATCH_COST_NS = 30 * NS_PER_US,
	MOVE_COST_NS = 300 * NS_PER_US
};

static double call_rate(const struct world_region *region, double work_ns)
{
	if (work_ns < region->from_ns || (region->until_ns && work_ns >= region->until_ns) ||
	    (region->period_ns && fmod(work_ns, region->period_ns) >= region->on_ns))
		return 0;
	return 1 / region->every_ns;
}

static void end_stretch(struct world *world)
{
	struct work *work = &world->work;

	work->emulated_ns = work->probes_ns;
	work->skew_ns = pow(work->probes_ns, 2) / fmax(work->amounts[PROXY_CPU_TIME], 1);
	if (!world->instructions_by_work)
		work->amounts[PROXY_INSTRUCTIONS] = NAN;
	for (size_t i = 0; i < world->count; i++) {
		struct world_region *region = &world->regions[i];

		region->stretch.work = *work;
		sampling_add(&region->sampling, region->probing, &region->stretch);
		region->stretch = (struct stretch){};
	}
	*work = (struct work){};
}

static void step(struct world *world)
{
	struct budget *budget = &world->budget;
	bool moved = false;

	for (size_t i = 0; i < world->count; i++) {
		budget->regions.items[i].spent_ns = (uint64_t)world->regions[i].spent_ns;
		budget->regions.items[i].setup_ns = (uint64_t)world->regions[i].setup_ns;
		budget->regions.items[i].in_flight =
			world->reading.now_ns < world->regions[i].busy_until_ns;
	}
	budget_step(budget, &world->reading);
	for (size_t i = 0; i < world->count; i++)
		moved |= budget->regions.items[i].probing != world->regions[i].probing;
	if (moved && world->reading.now_ns)
		end_stretch(world);
	for (size_t i = 0; i < world->count; i++) {
		struct world_region *region = &world->regions[i];

		region->probing = budget->regions.items[i].probing;
		if (region->probing == PROBING_OUT && !region->first_out_ns)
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
		double paid_ns = probing_is_attached(region->probing) ? each_ns : 0;

		region->setup_ns += each_ns;
		region->spent_ns += paid_ns;
		world->alarm_ns -= paid_ns;
		world->stall_ns += paid_ns;
		world->work.setup_ns += paid_ns;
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

/* Returns how much of a tick is left to the target. */
static double run_programs(struct world *world)
{
	double stall_ns;

	if (world->exec_every_ns && world->work_ns >= world->next_exec_ns &&
	    (!world->exec_until_ns || world->work_ns < world->exec_until_ns))
		exec(world);
	follow(world);
	stall_ns = fmin(world->stall_ns, TICK_NS);
	world->stall_ns -= stall_ns;
	return TICK_NS - stall_ns;
}

static void tick(struct world *world)
{
	double left_ns = run_programs(world);
	double hit_ns = world->probe_ns * (1 + world->excess), slowdown = 1, work_ns;
	double *amounts = world->work.amounts;

	for (size_t i = 0; i < world->count; i++)
		if (probing_is_attached(world->regions[i].probing))
			slowdown += call_rate(&world->regions[i], world->work_ns) * hit_ns;
	work_ns = left_ns / slowdown;
	amounts[PROXY_CPU_TIME] += left_ns;
	amounts[PROXY_CLOCK] += TICK_NS;
	for (size_t i = 0; i < world->count; i++) {
		struct world_region *region = &world->regions[i];
		double calls = call_rate(region, world->work_ns) * work_ns;
		double hits = probing_is_attached(region->probing) ? calls : 0;
		double seen = probing_accepts(region->probing) ? calls : 0;

		region->calls += calls;
		region->seen += seen;
		region->seen_exactly += region->probing == PROBING_EXACT ? seen : 0;
		region->stretch.calls += seen;
		region->spent_ns += hits * hit_ns;
		world->alarm_ns -= hits * hit_ns;
		world->work.probes_ns += hits * world->probe_ns;
		amounts[PROXY_CPU_TIME] -= hits * world->probe_ns;
	}
	amounts[PROXY_INSTRUCTIONS] += work_ns * world->instructions_by_work;
	amounts[PROXY_INPUT] += work_ns * world->input_by_work + TICK_NS * world->input_by_clock;
	world->work_ns += work_ns;
	world->lost_ns += TICK_NS - work_ns;
	world->reading.hooks_ns += (uint64_t)(TICK_NS * world->hook_share);
	world->reading.now_ns += TICK_NS;
}

void world_run(struct world *world, uint64_t until_ns)
{
	if (!world->reading.now_ns) {
		world->reading.cpus = 1;
		budget_start(&world->budget, world->share, world->slow_removal, 2 * world->seed,
			     &world->reading);
		for (size_t i = 0; i < world->count; i++)
			budget_add_region(&world->budget);
	}
	for (; world->reading.now_ns < until_ns; tick(world))
		if (world->reading.now_ns >= world->budget.wake_ns || world->alarm_ns <= 0)
			step(world);
}

double world_estimate(struct world *world, size_t index)
{
	const struct world_region *region = &world->regions[index];
	struct observed observed;

	end_stretch(world);
	observed = sampling_coverage(&region->sampling);
	return observed.is_known ? (region->seen_exactly +
				    (region->seen - region->seen_exactly) / observed.share) /
					   region->calls
				 : NAN;
}

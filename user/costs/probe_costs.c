#include "costs/probe_costs.h"

#include "base/clock.h"

#include <sys/param.h>

enum {
	ROUNDS = 8,
	READS = 32,
	QUICK_CLOCK_NS = 100,
	TRAP_NS = 500,	/* of a marker that traps: half of an exact pair in `make bench` */
	REPLAY_NS = 25, /* of one call; a replay cannot time itself, so this is from `make bench` */
};

static void read_clock(void)
{
	clock_ns(CLOCK_MONOTONIC);
}

static void read_ticks(void)
{
#ifdef __x86_64__
	__asm__ volatile("rdtsc" ::: "rax", "rdx");
#else
	read_clock();
#endif
}

static uint32_t least_cost_ns(void (*read)(void))
{
	uint32_t least_ns = UINT32_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

		for (int i = 0; i < READS; i++)
			read();
		least_ns = MIN(least_ns, (clock_ns(CLOCK_MONOTONIC) - start_ns) / (READS + 1));
	}
	return least_ns;
}

/* A marker's cost is that of telling the time, which it does as regionstat_now_v1 says. */
struct probe_costs light_costs(bool has_fast_nop)
{
	uint32_t cost_ns = least_cost_ns(read_clock);

	if (cost_ns < QUICK_CLOCK_NS)
		cost_ns = least_cost_ns(read_ticks);
	return (struct probe_costs){
		.entry = {cost_ns}, .exit = {cost_ns + REPLAY_NS}, .has_fast_nop = has_fast_nop};
}

struct probe_costs light_trap_costs(bool has_fast_nop)
{
	return (struct probe_costs){.entry = {TRAP_NS},
				    .exit = {TRAP_NS},
				    .fast_entry = TRAP_NS,
				    .fast_exit = TRAP_NS,
				    .has_fast_nop = has_fast_nop};
}

uint32_t probe_cost_of(const struct probe_costs *costs, const struct site_action *action)
{
	bool is_stepped = action->flags & SITE_STEPPED;
	bool is_start = role_starts_call(action->role);

	if (action->flags & SITE_FAST)
		return is_start ? costs->fast_entry : costs->fast_exit;
	if (action->role == SITE_URETPROBE)
		return costs->returned;
	if (action->flags & SITE_HOOKED)
		return costs->hooked_entry[is_stepped];
	return (is_start ? costs->entry : costs->exit)[is_stepped];
}

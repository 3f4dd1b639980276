#include "costs/light.h"

#include "base/clock.h"
#include "kernel/uprobes.h"

#define REGIONSTAT_DISABLE
#include "lib/regionstat.h"

#include <sys/param.h>

enum {
	ROUNDS = 8,
	READS = 32,
	QUICK_CLOCK_NS = 100,
	SAMPLES_EACH_SECOND = 997, /* a prime, so as not to keep step with the target's timers */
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

int light_define_marks(const struct binaries *binaries, const struct file_plan *file_plan)
{
	const struct known_site *known = binaries->sites.items;
	uint32_t hand_over = 0;
	int status = 0;

	ARRAY_EACH(index, &file_plan->sites.all)
		if (known[*index].site.action.role == SITE_HAND_OVER)
			hand_over = *index;
	ARRAY_EACH(index, &file_plan->sites.all) {
		uint64_t distance = known[*index].site.semaphore_offset -
				    known[hand_over].site.semaphore_offset;
		uint64_t mark = (distance >> REGIONSTAT_PLACE_SHIFT) % (1 << REGIONSTAT_MARK_BITS);

		/* A marker that traps is the only one of its own log. */
		if (!status && binaries->markers_trap)
			status = uprobes_define_mark(binaries->kernel, MARK_KEY(*index, 0), *index);
		else if (!status && *index != hand_over)
			status = uprobes_define_mark(binaries->kernel, MARK_KEY(hand_over, mark),
						     *index);
	}
	return status;
}

int light_drop_events(struct event_set *events, const bool dropped[HOOK_GROUP_COUNT])
{
	static const char UNSEEN[] = "light markers cannot tell whose it is; use --markers exact";
	static const char TOO_EXPENSIVE[] = "light markers need a hook that cost more than the budget";
	const struct {
		enum source source;
		bool is_lost;
	} sources[] = {
		{SOURCE_MINOR_FAULTS, dropped[HOOKS_FAULT]},
		{SOURCE_MAJOR_FAULTS, dropped[HOOKS_FAULT]},
		{SOURCE_VOLUNTARY, dropped[HOOKS_SWITCH]},
		{SOURCE_INVOLUNTARY, dropped[HOOKS_SWITCH]},
		{SOURCE_MIGRATIONS, dropped[HOOKS_SWITCH]},
		{SOURCE_RUNQUEUE, dropped[HOOKS_SWITCH]},
	};
	int status = event_set_drop_source(events, SOURCE_READ_BYTES, UNSEEN)
			     ?: event_set_drop_source(events, SOURCE_WRITE_BYTES, UNSEEN);

	event_set_sample_counters(events, SAMPLES_EACH_SECOND, UNSEEN);
	for (size_t i = 0; !status && i < LENGTH(sources); i++)
		if (sources[i].is_lost)
			status = event_set_drop_source(events, sources[i].source, TOO_EXPENSIVE);
	return status;
}

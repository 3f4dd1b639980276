/* Windows -> the calls in the gaps between them, for loads whose phases differ in CPU time. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "budget/track.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	RUNS = 200,
	WINDOWS = 64,
	WINDOW_NS = 500 * NS_PER_US,
	GAP_NS = 150 * NS_PER_MS,
};

/* Two phases take turns. The first has all of the calls, one in each 40 us of its CPU time. */
struct cycle {
	double share, load, other_load;
	bool is_short; /* so each gap has many rounds; else the run is one */
};

static constexpr double RATE = 1 / 40e3;

static struct estimate observe(struct cycle cycle, unsigned short seed[3], double *calls)
{
	CLEANUP(track_free) struct track track = {};

	*calls = 0;
	for (uint64_t i = 0; i < WINDOWS; i++) {
		bool is_first =
			(cycle.is_short ? erand48(seed) : (double)i / WINDOWS) < cycle.share;
		double share = cycle.is_short ? cycle.share : is_first;
		double cpu_ns = WINDOW_NS * (is_first ? cycle.load : cycle.other_load);

		*calls += GAP_NS * share * cycle.load * RATE;
		track_add_gap(&track,
			      GAP_NS * (share * cycle.load + (1 - share) * cycle.other_load));
		if (is_first)
			track_add_calls(&track, 0, 0, cpu_ns * RATE, (struct amount){1, 0});
		track_add_window(&track, cpu_ns, i * GAP_NS, i * GAP_NS + WINDOW_NS);
	}
	return track_estimate(&track, &track.all);
}

static void check(struct cycle cycle)
{
	unsigned short seed[3] = {};
	double ratios = 0;
	int inside = 0;

	for (int run = 0; run < RUNS; run++) {
		double calls;
		struct estimate estimate = observe(cycle, seed, &calls);

		ratios += estimate.calls / calls;
		inside += fabs(estimate.calls - calls) <= estimate.noise;
	}
	assert_float_equal(ratios / RUNS, 1, 0.15);
	assert_in_range(inside, RUNS * 9 / 10, RUNS);
}

static void calls_that_sleep_beside_work_that_does_not_are_not_overcounted(void ** /* state */)
{
	check((struct cycle){0.65, 0.13, 1, .is_short = true});
}

static void a_busy_phase_beside_a_quiet_one_is_not_undercounted(void ** /* state */)
{
	check((struct cycle){0.3, 1, 0.1, .is_short = true});
}

static void long_phases_with_different_loads_keep_their_own_rates(void ** /* state */)
{
	check((struct cycle){0.6, 0.05, 1, .is_short = false});
	check((struct cycle){0.4, 1, 0.05, .is_short = false});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_that_sleep_beside_work_that_does_not_are_not_overcounted),
		cmocka_unit_test(a_busy_phase_beside_a_quiet_one_is_not_undercounted),
		cmocka_unit_test(long_phases_with_different_loads_keep_their_own_rates),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

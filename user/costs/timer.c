#include "costs/timer.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"

#include <linux/perf_event.h>
#include <sys/param.h>
#include <sys/syscall.h>

static constexpr uint64_t PERIOD_NS = 200 * NS_PER_US;
static constexpr size_t PERIODS = 9;
static constexpr uint64_t LEAST_NS = 1000;

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Each period has one interrupt, which is the longest step of a loop that reads the clock. */
double timer_interrupt_ns(void)
{
	struct perf_event_attr timer = {.type = PERF_TYPE_SOFTWARE,
					.size = sizeof(timer),
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = PERIOD_NS};
	[[maybe_unused]] AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &timer, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	uint64_t longest_ns[PERIODS] = {}, now_ns = clock_ns(CLOCK_MONOTONIC);

	for (size_t period = 0; period < PERIODS; period++)
		for (uint64_t end_ns = now_ns + PERIOD_NS; now_ns < end_ns;) {
			uint64_t before_ns = now_ns;

			now_ns = clock_ns(CLOCK_MONOTONIC);
			longest_ns[period] = MAX(longest_ns[period], now_ns - before_ns);
		}
	qsort(longest_ns, PERIODS, sizeof(*longest_ns), compare_times);
	return (double)MAX(longest_ns[PERIODS / 2], LEAST_NS);
}

/* Calls of very different lengths, each timed from inside and from outside to bound its true time.
 */
#include "truth.h"

enum {
	CALLS = 200
};
static long inside[CALLS], outside[CALLS];

REGION long wait_for(long duration_ns)
{
	long start = now_ns(CLOCK_MONOTONIC);
	nanosleep(&(struct timespec){.tv_nsec = duration_ns}, NULL);
	return now_ns(CLOCK_MONOTONIC) - start;
}

static int ascending(const void *left, const void *right)
{
	long a = *(const long *)left, b = *(const long *)right;
	return (a > b) - (a < b);
}

/* Definitions of a percentile differ by one rank. */
static void percentile(const char *field, int low_rank, int high_rank)
{
	fact_between("wait_for", field, inside[low_rank] * 95 / 100,
		     outside[high_rank] * 105 / 100);
}

int main(void)
{
	begin();
	for (int i = 0; i < CALLS; i++) {
		long start = now_ns(CLOCK_MONOTONIC);
		inside[i] = wait_for(i % 40 == 0 ? 20000000 : i % 4 == 0 ? 3000000 : 500000);
		outside[i] = now_ns(CLOCK_MONOTONIC) - start;
	}
	qsort(inside, CALLS, sizeof *inside, ascending);
	qsort(outside, CALLS, sizeof *outside, ascending);
	percentile("latency_ns.min", 0, 0);
	percentile("latency_ns.p50", 99, 100);
	percentile("latency_ns.p90", 179, 180);
	percentile("latency_ns.p99", 197, 198);
	percentile("latency_ns.max", CALLS - 1, CALLS - 1);
	return 0;
}

/*
 * Usage: twins FUNCTION STEPS PAUSE_US MILLISECONDS. Calls the function and its unprobed twin in
 * turn, each after a sleep, and prints the twin's times as the facts "(median)" and "(mean)".
 */
#include "truth.h"

enum {
	CHILDREN = 10,
	ROUNDS_MOST = 100000
};
static long steps;

static inline __attribute__((always_inline)) void compute(void)
{
	unsigned long value = 3;
	long left = steps;

	do {
		value *= value;
		__asm__ volatile("" : "+r"(value));
	} while (--left);
}

/* The kernel emulates this, so a probe will prefer it. */
#ifdef __x86_64__
#define EMULATED() __asm__ volatile("nop" ::: "memory")
#else
#define EMULATED() __asm__ volatile("b 1f\n1:" ::: "memory")
#endif

#define TWIN REGION __attribute__((aligned(64)))
#define FUNCTIONS(prefix)                                                                          \
	TWIN void prefix##leaf(void)                                                               \
	{                                                                                          \
		EMULATED();                                                                        \
		compute();                                                                         \
		EMULATED();                                                                        \
	}                                                                                          \
	TWIN void prefix##stepped(void)                                                            \
	{                                                                                          \
		compute();                                                                         \
	}                                                                                          \
	TWIN void prefix##parent(void)                                                             \
	{                                                                                          \
		for (int i = 0; i < CHILDREN; i++)                                                 \
			prefix##leaf();                                                            \
		EMULATED();                                                                        \
	}
FUNCTIONS()
FUNCTIONS(twin_)

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static long median(long *values, long count)
{
	qsort(values, count, sizeof *values, compare);
	return values[count / 2];
}

/* The clock's own code is warm afterwards. */
static long rest(long us)
{
	if (us)
		usleep(us);
	return now_ns(CLOCK_MONOTONIC);
}

int main(int argc, char **argv)
{
	static long times[ROUNDS_MOST], clock_times[ROUNDS_MOST];
	void (*function)(void) =
		FIND_SCENARIO(argv, SCENARIO(leaf), SCENARIO(stepped), SCENARIO(parent));
	void (*twin)(void) = function == leaf	   ? twin_leaf
			     : function == stepped ? twin_stepped
						   : twin_parent;
	long rounds = 0, sum = 0, pause_us, end;

	CHECK(argc == 5);
	steps = strtol(argv[2], NULL, 10);
	pause_us = strtol(argv[3], NULL, 10);
	begin();
	end = now_ns(CLOCK_MONOTONIC) + strtol(argv[4], NULL, 10) * 1000000;
	do {
		function();
		rest(pause_us);

		long began = now_ns(CLOCK_MONOTONIC);
		twin();
		long ended = now_ns(CLOCK_MONOTONIC);

		clock_times[rounds] = now_ns(CLOCK_MONOTONIC) - ended;
		sum += times[rounds++] = ended - began;
	} while (rest(pause_us) < end && rounds < ROUNDS_MOST);
	fact("(median)", "ns", median(times, rounds) - median(clock_times, rounds));
	fact("(mean)", "ns", sum / rounds - median(clock_times, rounds));
	return 0;
}

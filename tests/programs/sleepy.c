/* Each call sleeps 10 ms and burns 10 ms of CPU, against a spinning rival on the same CPU. */
#include "truth.h"

#include <pthread.h>
#include <sched.h>

enum {
	CALLS = 20,
	HALF_NS = 10000000,
	SHORT_CALLS = 200,
	SHORT_NS = 200000
};
static _Atomic int stop;

REGION void sleepy(void)
{
	nanosleep(&(struct timespec){.tv_nsec = HALF_NS}, NULL);
	long end = now_ns(CLOCK_THREAD_CPUTIME_ID) + HALF_NS;
	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

/* Shorter than a tick and free of system calls, so nothing refreshes the kernel's CPU total. */
REGION void short_spin(void)
{
	long end = now_ns(CLOCK_MONOTONIC) + SHORT_NS;
	while (now_ns(CLOCK_MONOTONIC) < end)
		;
}

static void *rival(void *unused)
{
	while (!stop)
		;
	return unused;
}

int main(void)
{
	cpu_set_t one_cpu;
	pthread_t thread;
	begin();
	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	CHECK(sched_setaffinity(0, sizeof one_cpu, &one_cpu) == 0); /* the rival inherits it */
	CHECK(pthread_create(&thread, NULL, rival, NULL) == 0);

	long switches = -thread_usage().ru_nvcsw;
	long cpu = -now_ns(CLOCK_THREAD_CPUTIME_ID), wall = -now_ns(CLOCK_MONOTONIC);
	for (int i = 0; i < CALLS; i++)
		sleepy();
	wall += now_ns(CLOCK_MONOTONIC);
	cpu += now_ns(CLOCK_THREAD_CPUTIME_ID);
	switches += thread_usage().ru_nvcsw;

	stop = 1;
	pthread_join(thread, NULL);
	long short_cpu = 0;
	for (int i = 0; i < SHORT_CALLS; i++) {
		short_cpu -= now_ns(CLOCK_THREAD_CPUTIME_ID);
		short_spin();
		short_cpu += now_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	fact("sleepy", "calls", CALLS);
	checked_fact("sleepy", "total.voluntary-switches", CALLS, switches);
	fact_within("sleepy", "total.wall-time", wall, 5);
	fact_within("sleepy", "total.cpu-time", cpu, 5);
	fact_within("sleepy", "total.off-cpu-time", wall - cpu, 5);
	fact("short_spin", "calls", SHORT_CALLS);
	fact_within("short_spin", "total.cpu-time", short_cpu, 10);
	return 0;
}

/* Each call sleeps 10 ms and burns 10 ms of CPU, against a spinning rival on the same CPU. */
#include "truth.h"

#include <pthread.h>
#include <sched.h>

enum {
	CALLS = 20,
	HALF_NS = 10000000,
	SHORT_CALLS = 2000,
	SHORT_NS = 200000,
	STEAL_FIELD = 8,
	TICK_NS = 10000000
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

/* The time that a hypervisor has taken from this CPU, rounded down to a tick. */
static long stolen_ns(void)
{
	FILE *file = fopen("/proc/stat", "r");
	char line[256], name[16], *at;
	long ticks = 0;

	snprintf(name, sizeof name, "cpu%d ", sched_getcpu());
	do
		CHECK(file && fgets(line, sizeof line, file));
	while (strncmp(line, name, strlen(name)) != 0);
	at = line + strlen(name);
	for (int field = 0; field < STEAL_FIELD; field++)
		ticks = strtol(at, &at, 10);
	fclose(file);
	return ticks * TICK_NS;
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

	long stolen = TICK_NS - stolen_ns();
	long switches = -thread_usage().ru_nvcsw;
	long cpu = -now_ns(CLOCK_THREAD_CPUTIME_ID), wall = -now_ns(CLOCK_MONOTONIC);
	for (int i = 0; i < CALLS; i++)
		sleepy();
	wall += now_ns(CLOCK_MONOTONIC);
	cpu += now_ns(CLOCK_THREAD_CPUTIME_ID);
	switches += thread_usage().ru_nvcsw;

	/* A thread's CPU clock leaves out stolen time. The time between its switches does not. */
	stolen += stolen_ns();

	stop = 1;
	pthread_join(thread, NULL);
	long short_cpu = 0, short_stolen = TICK_NS - stolen_ns();
	for (int i = 0; i < SHORT_CALLS; i++) {
		short_cpu -= now_ns(CLOCK_THREAD_CPUTIME_ID);
		short_spin();
		short_cpu += now_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	short_stolen += stolen_ns();
	fact("sleepy", "calls", CALLS);
	checked_fact("sleepy", "total.voluntary-switches", CALLS, switches);
	fact_within("sleepy", "total.wall-time", wall, 5);
	fact_between("sleepy", "total.cpu-time", cpu * 95 / 100, cpu * 105 / 100 + stolen);
	fact_between("sleepy", "total.off-cpu-time", (wall - cpu) * 95 / 100 - stolen,
		     (wall - cpu) * 105 / 100);
	fact("short_spin", "calls", SHORT_CALLS);
	fact_between("short_spin", "total.cpu-time", short_cpu * 90 / 100,
		     short_cpu * 110 / 100 + short_stolen);
	return 0;
}

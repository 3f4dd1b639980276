/* A call that moves itself between two CPUs. It needs two to run. */
#include "truth.h"

#include <sched.h>

enum {
	MOVES = 40
};
static int cpus[2];

static long switches(void)
{
	struct rusage usage = thread_usage();
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void move_to(int cpu)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK(sched_setaffinity(0, sizeof set, &set) == 0);
}

REGION void hop(void)
{
	for (int i = 1; i <= MOVES; i++)
		move_to(cpus[i % 2]);
}

int main(void)
{
	cpu_set_t allowed;
	begin();
	CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) > 1);
	for (int cpu = 0, found = 0; found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	move_to(cpus[0]);
	long before = switches();
	hop();
	fact_between("hop", "total.context-switches", MOVES, switches() - before);
	fact("hop", "total.cpu-migrations", MOVES);
	return 0;
}

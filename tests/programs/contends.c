/* A thread on each of up to four CPUs calls one region, all at the same time. */
#include "truth.h"

#include <pthread.h>
#include <sched.h>

enum {
	THREAD_LIMIT = 4,
	CALLS = 50000
};
static pthread_barrier_t everyone;

REGION void contended(void)
{
	__asm__ volatile("nop\nnop");
}

static void *call_on(void *cpus)
{
	CHECK(sched_setaffinity(0, sizeof(cpu_set_t), cpus) == 0);
	for (int call = 0; call < CALLS; call++) {
		if (call % 1000 == 0)
			pthread_barrier_wait(&everyone);
		contended();
	}
	return NULL;
}

int main(void)
{
	cpu_set_t allowed, own[THREAD_LIMIT] = {};
	pthread_t threads[THREAD_LIMIT];
	int count = 0;

	begin();
	CHECK(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	for (int cpu = 0; cpu < CPU_SETSIZE && count < THREAD_LIMIT; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			CPU_SET(cpu, &own[count++]);
	pthread_barrier_init(&everyone, NULL, count);
	for (int i = 0; i < count; i++)
		CHECK(pthread_create(&threads[i], NULL, call_on, &own[i]) == 0);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	fact("contended", "calls", (long)count * CALLS);
	return 0;
}

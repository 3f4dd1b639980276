/*
 * Usage: crowded SECONDS. A thread on each CPU calls `work`, while the mappings keep changing, so
 * that the kernel finds a uprobe only under the mmap lock. Prints the longest step of any.
 */
#include "truth.h"

#include <pthread.h>
#include <sched.h>

static long until_ns;
static _Atomic long longest_ns;
static pthread_barrier_t start;

__attribute__((noipa)) void work(void)
{
	__asm__ volatile("nop");
}

static void *run(void *unused)
{
	pthread_barrier_wait(&start);
	for (long before = now_ns(CLOCK_MONOTONIC), now; before < until_ns; before = now) {
		munmap(fresh_pages(1), PAGE);
		work();
		now = now_ns(CLOCK_MONOTONIC);
		if (now - before > longest_ns)
			longest_ns = now - before;
	}
	return unused;
}

int main(int count, char **arguments)
{
	int cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
	pthread_t thread;

	CHECK(count == 2);
	pthread_barrier_init(&start, NULL, cpus);
	for (int i = 1; i < cpus; i++)
		CHECK(pthread_create(&thread, NULL, run, NULL) == 0);
	begin();
	until_ns = now_ns(CLOCK_MONOTONIC) + (long)(strtod(arguments[1], NULL) * 1e9);
	run(NULL);
	printf("{\"longest_ns\": %ld}\n", longest_ns);
}

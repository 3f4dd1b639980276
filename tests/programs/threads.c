/* 64 threads are in the region at once while 8 other threads fault outside it. */
#include "truth.h"

#include <pthread.h>
#include <sys/prctl.h>

enum {
	WORKERS = 64,
	NOISY = 8,
	CALLS = 10,
	PAGES = 16,
	NOISE_PAGES = 200
};
static pthread_barrier_t everyone;
static _Atomic long total_faults;

REGION void worker_region(char *p)
{
	pthread_barrier_wait(&everyone);
	touch_pages(p, PAGES);
	pthread_barrier_wait(&everyone);
	NO_TAIL_CALL();
}

static void *worker(void *unused)
{
	long faults = 0;
	warm_stack();
	for (int i = 0; i < CALLS; i++) {
		char *p = fresh_pages(PAGES);
		COUNT_FAULTS(faults, worker_region(p));
	}
	total_faults += faults;
	return unused;
}

static void *noisy(void *unused)
{
	for (int i = 0; i < CALLS; i++) {
		char *p = fresh_pages(NOISE_PAGES);
		pthread_barrier_wait(&everyone);
		touch_pages(p, NOISE_PAGES);
		pthread_barrier_wait(&everyone);
		munmap(p, NOISE_PAGES * PAGE);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[WORKERS + NOISY];
	begin();
	/* A new mapping can merge with a stack, whose next fault would fill it with a huge page. */
	CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
	pthread_barrier_init(&everyone, NULL, WORKERS + NOISY);
	for (int i = 0; i < WORKERS + NOISY; i++)
		CHECK(pthread_create(&threads[i], NULL, i < WORKERS ? worker : noisy, NULL) == 0);
	for (int i = 0; i < WORKERS + NOISY; i++)
		pthread_join(threads[i], NULL);
	fact("worker_region", "calls", WORKERS * CALLS);
	/* Several threads may be first to fault in the kernel's trampoline page. */
	long built = (long)WORKERS * CALLS * PAGES;
	CHECK(total_faults >= built && total_faults <= built + WORKERS);
	fact("worker_region", "total.minor-faults", built);
	return 0;
}

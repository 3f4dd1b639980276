/* 10,000 threads are alive at once, and each makes one call. */
#include "truth.h"

#include <pthread.h>

enum {
	THREADS = 10000,
	STACK_SIZE = 1 << 17
};
static pthread_barrier_t all_alive;

REGION void member(char *p)
{
	touch_pages(p, 1);
}

static void *join_in(void *page)
{
	pthread_barrier_wait(&all_alive);
	member(page);
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[THREADS];
	char *pages = fresh_pages(THREADS);
	pthread_attr_t small;

	begin();
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	pthread_barrier_init(&all_alive, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], &small, join_in, pages + i * PAGE) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	fact_returned("member", THREADS, THREADS);
	/* A program that can exec stays held by the tool, with its threads. */
	return argc > 1 ? execvp(argv[1], argv + 1) : 0;
}

/*
 * unnamed ROUNDS: one function computes, one faults and one waits, under wrappers and beside
 * threads that wait for work. With 0 rounds it goes on until it is killed.
 */
#include "truth.h"

#include <pthread.h>
#include <sys/epoll.h>

enum {
	PAGES = 50,
	IDLE_THREADS = 4
};

static long compute_ns, grow_faults, stall_ns;

REGION void compute(void)
{
	long began = now_ns(CLOCK_THREAD_CPUTIME_ID);

	for (volatile int i = 0; i < 2000000; i++)
		;
	compute_ns += now_ns(CLOCK_THREAD_CPUTIME_ID) - began;
}

REGION void grow(void)
{
	char *pages = fresh_pages(PAGES);

	COUNT_FAULTS(grow_faults, touch_pages(pages, PAGES));
	munmap(pages, PAGES * PAGE);
}

REGION void stall(void)
{
	long began = now_ns(CLOCK_MONOTONIC);

	usleep(12000);
	stall_ns += now_ns(CLOCK_MONOTONIC) - began;
}

REGION void pass_on(void (*step)(void))
{
	step();
	NO_TAIL_CALL();
}

REGION void handle(void)
{
	pass_on(compute);
	pass_on(grow);
	pass_on(stall);
	NO_TAIL_CALL();
}

REGION void await_events(int fd)
{
	epoll_wait(fd, &(struct epoll_event){}, 1, 20);
	NO_TAIL_CALL();
}

static void *event_loop(void *unused)
{
	for (int fd = epoll_create1(0);;)
		await_events(fd);
	return unused;
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (int i = 0; i < IDLE_THREADS; i++)
		CHECK(pthread_create(&(pthread_t){0}, NULL, event_loop, NULL) == 0);
	for (long round = 0; !rounds || round < rounds; round++)
		handle();
	printf("{\"compute_ns\": %ld, \"grow_faults\": %ld, \"stall_ns\": %ld}\n", compute_ns,
	       grow_faults, stall_ns);
}

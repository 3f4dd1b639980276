/*
 * `serve` is too hot to probe. Now and then a call of it also does something rare: it waits for a
 * lock, touches pages or writes a file. With "stuck", the last call never returns.
 */
#include "truth.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>

enum {
	ROUNDS = 5,
	WAIT_MS = 60,
	PAGES = 20,
};

enum errand {
	NONE,
	WAIT,
	TOUCH,
	WRITE,
	STICK
};

static sem_t never;
static char *pages;
static int file;

__attribute__((noipa)) int await_lock(void)
{
	long until_ns = now_ns(CLOCK_REALTIME) + WAIT_MS * 1000000L;

	return sem_timedwait(&never,
			     &(struct timespec){until_ns / 1000000000, until_ns % 1000000000}) +
	       1;
}

__attribute__((noipa)) long serve(enum errand errand, long round)
{
	long sum = 0;

	for (int i = 0; i < 1000; i++)
		__asm__ volatile("" : "+r"(sum));
	if (errand == WAIT)
		sum += await_lock();
	if (errand == TOUCH)
		touch_pages(pages + round * PAGES * PAGE, PAGES);
	if (errand == WRITE)
		sum += write(file, pages, PAGE);
	if (errand == STICK)
		sum += sem_wait(&never);
	return sum + 1;
}

static void serve_for(long ms)
{
	for (long end_ns = now_ns(CLOCK_MONOTONIC) + ms * 1000000;
	     now_ns(CLOCK_MONOTONIC) < end_ns;)
		for (int i = 0; i < 100; i++)
			serve(NONE, 0);
}

int main(int count, char **)
{
	pages = fresh_pages((long)ROUNDS * PAGES);
	file = open("written", O_WRONLY | O_CREAT, 0600);
	CHECK(file >= 0 && !sem_init(&never, 0, 0));
	await_lock();
	begin();
	serve_for(200);
	for (long round = 0; round < ROUNDS; round++)
		for (enum errand errand = WAIT; errand <= WRITE; errand++) {
			serve(errand, round);
			serve_for(30);
		}
	usleep(2 * WAIT_MS * 1000);
	if (count > 1) {
		puts("sticking");
		fflush(stdout);
		serve(STICK, 0);
	}
}

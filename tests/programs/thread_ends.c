/* Threads end inside a call. The unwinder must get through it to run the caller's cleanup. */
#include "truth.h"

#include <pthread.h>

enum {
	THREADS = 8
};
static int cleanups;

REGION void doomed(void (*end)(void))
{
	end();
	NO_TAIL_CALL();
}

static void clean_up(void *)
{
	cleanups++;
}

static void *thread_main(void *end)
{
	pthread_cleanup_push(clean_up, NULL);
	doomed((void (*)(void))end);
	pthread_cleanup_pop(0);
	return NULL;
}

static void run_threads(void (*end)(void))
{
	for (int i = 0; i < THREADS; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, NULL, thread_main, (void *)end) == 0);
		CHECK(pthread_join(thread, NULL) == 0);
	}
	CHECK(cleanups == THREADS);
	fact("doomed", "calls", THREADS);
	fact("doomed", "completed", 0);
	fact("doomed", "abandoned+open", THREADS);
}

static void exit_thread(void)
{
	pthread_exit(NULL);
}

static void cancel_thread(void)
{
	pthread_cancel(pthread_self());
	pause();
}

static void exited(void)
{
	run_threads(exit_thread);
}

static void cancelled(void)
{
	run_threads(cancel_thread);
}

static void *read_line(void *stream)
{
	char line[8];

	pthread_cancel(pthread_self());
	return fgets(line, sizeof(line), (FILE *)stream) ? stream : NULL;
}

/* It is the unwinder that makes fgets unlock its stream. */
static void cancelled_in_libc(void)
{
	FILE *stream = fopen("/dev/null", "r");
	pthread_t thread;

	CHECK(stream && pthread_create(&thread, NULL, read_line, stream) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	CHECK(ftrylockfile(stream) == 0);
	fact("_IO_file_underflow", "calls", 1);
}

int main(int, char **argv)
{
	return RUN_SCENARIO(argv, SCENARIO(exited), SCENARIO(cancelled),
			    SCENARIO(cancelled_in_libc));
}

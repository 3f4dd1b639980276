/*
 * Runs short jobs, one after another. It answers each line of "WAY MILLISECONDS" with the number of
 * jobs, and the CPU time in ns that it and its children took. A job calls job_000, which is one of
 * 1,000 functions. The ways are:
 *
 *	exec	a child runs this program anew, and works for about a millisecond
 *	fork	the same without the exec
 *	thread	a thread that does nothing else
 *	mmap	no call, but 100 anonymous mappings
 *	dlopen	no call, but libplugin.so is loaded and unloaded, around a millisecond's work
 */
#include "thousand.h"
#include "truth.h"

#include <dlfcn.h>
#include <pthread.h>

static volatile long sink;

#define DEFINE(n)                                                                                  \
	__attribute__((aligned(256))) REGION void job_##n(void)                                    \
	{                                                                                          \
		__asm__ volatile("nop");                                                           \
		sink = 1##n;                                                                       \
		__asm__ volatile("nop");                                                           \
	}
THOUSAND(DEFINE)

static void work(void)
{
	unsigned long x = 3;

	for (int i = 0; i < 1000000; i++) {
		x *= x;
		__asm__ volatile("" : "+r"(x));
	}
}

static void *call(void *unused)
{
	job_000();
	return unused;
}

static void in_child(const char *program)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		if (program)
			execl(program, program, "job", NULL);
		job_000();
		work();
		_exit(program != NULL);
	}
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void run_job(const char *way, const char *program)
{
	pthread_t thread;
	void *plugin;

	if (strcmp(way, "thread") == 0) {
		CHECK(pthread_create(&thread, NULL, call, NULL) == 0);
		pthread_join(thread, NULL);
	} else if (strcmp(way, "mmap") == 0) {
		for (int i = 0; i < 100; i++)
			munmap(fresh_pages(1), PAGE);
	} else if (strcmp(way, "dlopen") == 0) {
		CHECK((plugin = dlopen("$ORIGIN/libplugin.so", RTLD_NOW)));
		work();
		dlclose(plugin);
		work();
	} else {
		in_child(strcmp(way, "exec") == 0 ? program : NULL);
	}
}

static long cpu_ns(void)
{
	struct rusage children;

	getrusage(RUSAGE_CHILDREN, &children);
	return now_ns(CLOCK_PROCESS_CPUTIME_ID) +
	       (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000000000L +
	       (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1000L;
}

int main(int argc, char **argv)
{
	char line[64];

	if (argc > 1) {
		job_000();
		work();
		return 0;
	}
	begin();
	printf("%d\n", getpid());
	while (fgets(line, sizeof line, stdin)) {
		char *rest = line;
		const char *way = strsep(&rest, " ");
		long jobs = 0, before_ns = cpu_ns(), end_ns;

		CHECK(rest);
		end_ns = now_ns(CLOCK_MONOTONIC) + strtol(rest, NULL, 10) * 1000000;
		for (; now_ns(CLOCK_MONOTONIC) < end_ns; jobs++)
			run_job(way, argv[0]);
		printf("%ld %ld\n", jobs, cpu_ns() - before_ns);
	}
	return 0;
}

/* The ways in which a process changes shape. Every shape on the way does one share of work. */
#include "truth.h"

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ptrace.h>

enum {
	CALLS = 10,
	PAGES = 4
};
static char program[4096];
static char *share_command[] = {program, "share", NULL};

REGION void work(char *p)
{
	touch_pages(p, PAGES);
}

static void share(void)
{
	warm();
	for (int i = 0; i < CALLS; i++)
		work(fresh_pages(PAGES));
}

/* Does the first of `shares`. */
static void start(int shares)
{
	CHECK(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
	fact_returned("work", shares * CALLS, shares * CALLS * PAGES);
	share();
}

static pid_t fork_to(void (*function)(void))
{
	pid_t child = fork();
	if (child == 0) {
		function();
		exit(0);
	}
	return child;
}

static void forked(void)
{
	start(2);
	reap(fork_to(share));
}

static void *exec_share(void *)
{
	execv(program, share_command);
	_exit(1);
}

static void vforked(void)
{
	start(2);
	pid_t child = vfork();
	if (child == 0)
		exec_share(NULL);
	reap(child);
}

static void spawned(void)
{
	pid_t child;
	start(2);
	CHECK(posix_spawn(&child, program, NULL, NULL, share_command, environ) == 0);
	reap(child);
}

static void executed(void)
{
	start(2);
	exec_share(NULL);
}

static void thread_executed(void)
{
	pthread_t thread;
	start(2);
	CHECK(pthread_create(&thread, NULL, exec_share, NULL) == 0);
	pause();
}

static void *outlive(void *leader)
{
	CHECK(pthread_join((pthread_t)leader, NULL) == 0);
	/* The join returns a moment before the kernel has finished with the leader. */
	while (access("/proc/self/exe", F_OK) == 0)
		sched_yield();
	share();
	return NULL;
}

static void leader_exited(void)
{
	pthread_t thread;
	start(2);
	CHECK(pthread_create(&thread, NULL, outlive, (void *)pthread_self()) == 0);
	pthread_exit(NULL);
}

static void become_daemon(void)
{
	CHECK(daemon(0, 0) == 0);
	share();
}

static void daemonised(void)
{
	int alive[2];
	char byte;
	start(2);
	CHECK(pipe(alive) == 0);
	reap(fork_to(become_daemon));
	close(alive[1]);
	CHECK(read(alive[0], &byte, 1) == 0);
}

static void stop_then_share(void)
{
	raise(SIGSTOP);
	share();
}

static void await_stop(pid_t child, int options)
{
	int status;
	CHECK(waitpid(child, &status, options) == child);
	CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
}

static void job_controlled(void)
{
	start(2);
	pid_t child = fork_to(stop_then_share);
	await_stop(child, WUNTRACED);
	CHECK(kill(child, SIGCONT) == 0);
	reap(child);
}

/* A program that can use ptrace is never held by it. */
#ifdef TRACES
static void be_traced(void)
{
	CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
	stop_then_share();
}

static void debugged(void)
{
	start(2);
	pid_t child = fork_to(be_traced);
	await_stop(child, 0);
	CHECK(ptrace(PTRACE_CONT, child, NULL, NULL) == 0);
	reap(child);
}
#else
static void debugged(void)
{
	CHECK(!"built with -DTRACES");
}
#endif

/* The row of a whole process must equal what its parent is told. */
static void accounted(void)
{
	struct rusage usage;
	char row[32];
	start(2);
	pid_t child = fork_to(share);
	CHECK(wait4(child, NULL, 0, &usage) == child);
	snprintf(row, sizeof row, "pid %d", child);
	fact(row, "total.minor-faults", usage.ru_minflt);
	fact(row, "total.major-faults", usage.ru_majflt);
}

int main(int, char **argv)
{
	return RUN_SCENARIO(argv, SCENARIO(share), SCENARIO(forked), SCENARIO(vforked),
			    SCENARIO(spawned), SCENARIO(executed), SCENARIO(thread_executed),
			    SCENARIO(leader_exited), SCENARIO(daemonised), SCENARIO(job_controlled),
			    SCENARIO(debugged), SCENARIO(accounted));
}

/*
 * A service that goes through phases. It obeys lines of "COMMAND ARGUMENT", and answers each with
 * 0.
 *
 *	switches MS, faults MS	a storm of either
 *	sleep MS		naps of 10 ms, each in a call of nap()
 *	keys COUNT		calls lookup() with so many values that are new
 *	load PATH		loads a copy of libplugin.so, and unloads the last one
 *	call PAGES		calls its function; with 0, that faults and is left by siglongjmp
 */
#include "truth.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>

static int there[2], back[2];
static sigjmp_buf landing;
static void *library;
static long last_key;

REGION void nap(void)
{
	usleep(10000);
	NO_TAIL_CALL();
}

REGION void lookup(long key)
{
	last_key = key;
}

static void *echo(void *)
{
	for (char byte; read(there[0], &byte, 1) == 1;)
		CHECK(write(back[1], &byte, 1) == 1);
	return NULL;
}

static void switch_twice(void)
{
	CHECK(write(there[1], "", 1) == 1 && read(back[0], &(char){0}, 1) == 1);
}

static void repeat(void (*step)(void), long ms)
{
	for (long end_ns = now_ns(CLOCK_MONOTONIC) + ms * 1000000;
	     now_ns(CLOCK_MONOTONIC) < end_ns;)
		step();
}

static void leave(int)
{
	siglongjmp(landing, 1);
}

static void load(const char *path)
{
	if (library)
		dlclose(library);
	fault_outside(); /* which is when the tool learns of that */
	library = dlopen(path, RTLD_NOW);
}

static void call_plugin(long pages)
{
	void (*work)(char *, long) = dlsym(library, "plugin_work");

	CHECK(work);
	if (!sigsetjmp(landing, 1))
		work(pages ? fresh_pages(pages) : NULL, pages ?: 1);
}

static void obey(const char *command, const char *argument)
{
	long number = strtol(argument, NULL, 10);

	if (!strcmp(command, "switches"))
		repeat(switch_twice, number);
	else if (!strcmp(command, "faults"))
		repeat(fault_outside, number);
	else if (!strcmp(command, "sleep"))
		repeat(nap, number);
	else if (!strcmp(command, "load"))
		load(argument);
	else if (!strcmp(command, "call"))
		call_plugin(number);
	else
		while (number--)
			lookup(last_key + 1);
}

int main(void)
{
	char command[16], argument[256];
	pthread_t thread;
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	signal(SIGSEGV, leave);
	CHECK(!pipe(there) && !pipe(back) && !pthread_create(&thread, NULL, echo, NULL));
	begin();
	for (puts("0"); scanf("%15s %255s", command, argument) == 2; puts("0"))
		obey(command, argument);
	return 0;
}

/* A server for tests to attach to. It obeys lines of "COMMAND [NUMBER]" and answers each with a
 * number. */
#include "truth.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>

enum {
	PAGES = 2,
	HELD_PAGES = 5,
	STEPS = 3000
};
extern char __executable_start, etext;
static _Atomic long spins;
static _Atomic int resting;
static pthread_t spinner;
static void *library;
static void (*plugin_work)(char *, long);

REGION void work(char *p)
{
	touch_pages(p, PAGES);
}

/* A few microseconds of work that only the CPU's speed affects. */
REGION void hot(void)
{
	unsigned long value = 1;
	for (int i = 0; i < STEPS; i++) {
		value = value * value + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

REGION void held(char *p)
{
	char byte;
	touch_pages(p, HELD_PAGES);
	CHECK(write(STDOUT_FILENO, "0\n", 2) == 2 && read(STDIN_FILENO, &byte, 1) == 1);
}

REGION void never_called(void)
{
	spins = 0;
}

static long call(long calls)
{
	warm();
	for (long i = 0; i < calls; i++) {
		char *p = fresh_pages(PAGES);
		work(p);
		munmap(p, PAGES * PAGE);
	}
	return calls;
}

static void *call_once(void *)
{
	call(1);
	return NULL;
}

static long threads(long count)
{
	for (long i = 0; i < count; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, NULL, call_once, NULL) == 0);
		pthread_join(thread, NULL);
	}
	return count;
}

/* Answers from inside held(), and again after an empty line. */
static long hold(long)
{
	warm();
	held(fresh_pages(HELD_PAGES));
	return 0;
}

static void *keep_spinning(void *)
{
	for (; !resting; spins++)
		hot();
	return NULL;
}

static long spin(long)
{
	return pthread_create(&spinner, NULL, keep_spinning, NULL);
}

static long spun(long)
{
	return spins;
}

static long rest(long)
{
	resting = 1;
	pthread_join(spinner, NULL);
	return spins;
}

/* One long call, with a call inside it every few milliseconds. */
REGION void *ticking(void *)
{
	while (!resting) {
		work((char[PAGES *PAGE]){0});
		usleep(5000);
	}
	return NULL;
}

static long tick(long)
{
	return pthread_create(&spinner, NULL, ticking, NULL);
}

/* How many bytes of the code in memory differ from the file's. */
static long breakpoints(long)
{
	long size = (long)&etext - (long)&__executable_start, differing = 0;
	const volatile char *memory = &__executable_start;
	char *file = malloc(size);
	int fd = open("/proc/self/exe", O_RDONLY);

	CHECK(file && read(fd, file, size) == size);
	for (long i = 0; i < size; i++)
		differing += memory[i] != file[i];
	close(fd);
	free(file);
	return differing;
}

/* The child takes over the conversation. */
static long split(long)
{
	pid_t child = fork();
	if (child == 0)
		return getpid();
	reap(child);
	exit(0);
}

static long load(long)
{
	library = dlopen("libplugin.so", RTLD_NOW);
	CHECK(library && (plugin_work = dlsym(library, "plugin_work")));
	return 0;
}

static long unload(long)
{
	return dlclose(library);
}

/* A child makes one call and ends. */
static long children(long count)
{
	for (long i = 0; i < count; i++) {
		pid_t child = fork();
		if (child == 0)
			_exit(call(1) != 1);
		reap(child);
	}
	return count;
}

static long plugin(long calls)
{
	warm();
	for (long i = 0; i < calls; i++)
		plugin_work(fresh_pages(PAGES), PAGES);
	return calls;
}

static long faults(long)
{
	return minor_faults();
}

static long quit(long)
{
	exit(0);
}

static const struct {
	const char *name;
	long (*run)(long number);
} commands[] = {
	{"call", call},	    {"threads", threads},   {"hold", hold}, {"spin", spin},
	{"spun", spun},	    {"tick", tick},	    {"rest", rest}, {"breakpoints", breakpoints},
	{"fork", split},    {"children", children}, {"load", load}, {"unload", unload},
	{"plugin", plugin}, {"faults", faults},	    {"quit", quit},
};

static long obey(char *line)
{
	const char *name = strsep(&line, " \n");
	for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
		if (strcmp(commands[i].name, name) == 0)
			return commands[i].run(line ? strtol(line, NULL, 10) : 0);
	check_failed(__FILE__, __LINE__, "the command is known");
}

int main(void)
{
	char line[64];
	begin();
	printf("%d\n", getpid());
	while (fgets(line, sizeof line, stdin))
		printf("%ld\n", obey(line));
	return 0;
}

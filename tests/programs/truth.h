/*
 * Helpers for programs that know their own answer. Each prints it as lines of
 *
 *	REGION <tab> FIELD <tab> LOW <tab> HIGH
 *
 * where FIELD is a path in the region's JSON row, such as `calls` or `total.minor-faults`. The
 * region "pid N" is that process's row. A program fails if it did not run as it would unprobed.
 */
#pragma once

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
#define REGION extern "C" __attribute__((noipa))
#else
#define REGION __attribute__((noipa))
#endif
#define PAGE 4096L
#define CHECK(ok) ((ok) ? (void)0 : check_failed(__FILE__, __LINE__, #ok))
/* Placed after a call, keeps it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

__attribute__((noreturn)) static inline void check_failed(const char *file, int line,
							  const char *condition)
{
	fprintf(stderr, "%s:%d: not so: %s (errno %d)\n", file, line, condition, errno);
	_exit(1);
}

static inline long now_ns(clockid_t clock)
{
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec * 1000000000L + t.tv_nsec;
}

static inline struct rusage thread_usage(void)
{
	struct rusage u;
	getrusage(RUSAGE_THREAD, &u);
	return u;
}

static inline long minor_faults(void)
{
	return thread_usage().ru_minflt;
}

/* Adds to `sum` the minor faults this thread takes in `statement`. */
#define COUNT_FAULTS(sum, statement)                                                               \
	do {                                                                                       \
		long before_ = minor_faults();                                                     \
		statement;                                                                         \
		(sum) += minor_faults() - before_;                                                 \
	} while (0)

/* Pages that each take exactly one minor fault when first written. */
static inline char *fresh_pages(long n)
{
	void *p = mmap(NULL, n * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(p != MAP_FAILED);
	madvise(p, n * PAGE, MADV_NOHUGEPAGE);
	return (char *)p;
}

static inline __attribute__((always_inline)) void touch_pages(volatile char *p, long n)
{
	for (long i = 0; i < n; i++)
		p[i * PAGE] = 1;
}

static inline int warm_object(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)size, (void)unused;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD)
			continue;
		size_t start = object->dlpi_addr + segment->p_vaddr;
		for (size_t page = start & -PAGE; page < start + segment->p_memsz; page += PAGE) {
			(void)*(volatile char *)page;
			if (segment->p_flags & PF_W) /* fails harmlessly on RELRO pages */
				madvise((void *)page, PAGE, MADV_POPULATE_WRITE);
		}
	}
	return 0;
}

static __attribute__((noinline, unused)) void warm_stack(void)
{
	volatile char stack[64 * PAGE];
	touch_pages(stack, 64);
	stack[sizeof stack - 1] = 1;
}

/* Faults in all loaded code and data and this thread's stack, without calling any region. */
static inline void warm(void)
{
	dl_iterate_phdr(warm_object, NULL);
	warm_stack();
	now_ns(CLOCK_MONOTONIC);
	minor_faults();
}

/* With GATED set, says "waiting" and waits for a line, so that a test can act at this point. */
static inline void gate(void)
{
	char byte;
	if (!getenv("GATED"))
		return;
	CHECK(write(STDOUT_FILENO, "waiting\n", 8) == 8);
	CHECK(read(STDIN_FILENO, &byte, 1) == 1);
}

/* The first call of main(). */
static inline void begin(void)
{
	gate();
	unsetenv("GATED");
	setvbuf(stdout, NULL, _IOLBF, 0);
	warm();
}

static inline void reap(pid_t child)
{
	int status;
	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	CHECK(status == 0);
}

static inline void fact_between(const char *region, const char *field, long low, long high)
{
	printf("%s\t%s\t%ld\t%ld\n", region, field, low, high);
}

static inline void fact(const char *region, const char *field, long value)
{
	fact_between(region, field, value, value);
}

static inline void fact_within(const char *region, const char *field, long value, long percent)
{
	fact_between(region, field, value - value * percent / 100, value + value * percent / 100);
}

/*
 * A figure that is known by construction, and that the kernel's own count must confirm. That count
 * may be one more: the first probe that a process hits faults in the kernel's trampoline page.
 */
static inline void checked_fact(const char *region, const char *field, long built, long measured)
{
	if (measured != built && measured != built + 1) {
		fprintf(stderr, "%s %s: built %ld, measured %ld\n", region, field, built, measured);
		exit(1);
	}
	fact(region, field, built);
}

/* The usual answer: every call returned, and together they touched `pages` fresh pages. */
static inline void fact_returned(const char *region, long calls, long pages)
{
	fact(region, "calls", calls);
	fact(region, "completed", calls);
	fact(region, "abandoned", 0);
	fact(region, "open", 0);
	fact(region, "total.minor-faults", pages);
}

/* Faults that belong to no region: they show if a call is thought to last longer than it did. */
static inline void fault_outside(void)
{
	char *p = fresh_pages(3);
	touch_pages(p, 3);
	munmap(p, 3 * PAGE);
}

struct scenario {
	const char *name;
	void (*run)(void);
};

static inline void (*find_scenario(const char *name, const struct scenario *scenario))(void)
{
	while (name && scenario->name && strcmp(scenario->name, name) != 0)
		scenario++;
	CHECK(name && scenario->name);
	return scenario->run;
}

/* Finds or runs the function, of those listed, that the program's first argument names. */
#define SCENARIO(function) ((struct scenario){#function, function})
#define FIND_SCENARIO(argv, ...) find_scenario((argv)[1], (struct scenario[]){__VA_ARGS__, {0}})
#define RUN_SCENARIO(argv, ...) (begin(), FIND_SCENARIO(argv, __VA_ARGS__)(), 0)

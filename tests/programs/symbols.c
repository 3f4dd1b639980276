/* Functions whose symbols are not one to one with their names. */
#include "truth.h"

enum {
	CALLS = 12
};
static volatile long sink;

static void repeat(void (*function)(char *), int pages)
{
	for (int i = 0; i < CALLS; i++) {
		function(fresh_pages(pages));
		fault_outside();
	}
}

static __attribute__((noinline)) void with_constant(char *p, long pages)
{
	touch_pages(p, pages);
}

struct job {
	char *pages;
	long unused[8];
};

static __attribute__((noinline)) void with_struct(const struct job *job)
{
	touch_pages(job->pages, 1);
}

/* gcc splits off the body as a .part, to inline the test into never_run(). */
void with_guard(char *p)
{
	if (__builtin_expect(!p, 1))
		return;
	touch_pages(p, 1);
	for (int i = 0; i < 3; i++)
		sink += getpid() + getppid() + getuid() + getgid() + geteuid() + getegid() +
			getpgrp();
}

REGION void never_run(char *p, char *q)
{
	with_guard(p);
	with_guard(q);
}

static void (*volatile guarded)(char *) = with_guard;

static void clones(void)
{
	guarded(fresh_pages(1));
	for (int i = 0; i < CALLS; i++) {
		with_constant(fresh_pages(3), 3);
		with_struct(&(struct job){.pages = fresh_pages(1)});
		guarded(fresh_pages(1));
		guarded(NULL);
		fault_outside();
	}
	fact_returned("with_constant", CALLS, CALLS * 3);
	fact_returned("with_struct", CALLS, CALLS);
	fact_returned("with_guard", 2 * CALLS + 1, CALLS + 1);
}

static REGION void helper(char *p)
{
	touch_pages(p, 1);
}

extern void (*const twin_helper)(char *);

static void statics(void)
{
	repeat(helper, 1);
	repeat(twin_helper, 2);
	fact_returned("helper", 2 * CALLS, CALLS * 3);
}

REGION void named_first(char *p)
{
	touch_pages(p, 1);
}

void named_second(char *p) __attribute__((alias("named_first")));

static void aliases(void)
{
	repeat(named_first, 1);
	repeat(named_second, 1);
	fact_returned("named_second", 2 * CALLS, 2 * CALLS);
}

void versioned(char *p), old_versioned(char *p);
__asm__(".symver old_versioned, versioned@OLD");

static void versions(void)
{
	repeat(versioned, 2);
	repeat(old_versioned, 1);
}

static REGION void implementation(char *p)
{
	touch_pages(p, 2);
}

static __attribute__((used)) void (*resolve(void))(char *)
{
	return implementation;
}

void dispatched(char *p) __attribute__((ifunc("resolve")));

static void ifunc(void)
{
	repeat(dispatched, 2);
	fact_returned("dispatched", CALLS, CALLS * 2);
}

/* Its resolver is the compiler's own. */
#ifdef __x86_64__
__attribute__((target_clones("default", "avx2", "avx512f")))
#else
REGION
#endif
void multiversioned(char *p)
{
	touch_pages(p, 3);
}

static void targets(void)
{
	repeat(multiversioned, 3);
	fact_returned("multiversioned", CALLS, CALLS * 3);
}

int main(int, char **argv)
{
	return RUN_SCENARIO(argv, SCENARIO(clones), SCENARIO(statics), SCENARIO(aliases),
			    SCENARIO(versions), SCENARIO(ifunc), SCENARIO(targets));
}

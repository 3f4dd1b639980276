/*
 * Usage: costs FUNCTION CALLS [STEPS]. Calls one function in a loop, and prints the thread's CPU
 * time for each call as the fact "(each) ns". The empty ones differ in the instruction that a probe
 * meets.
 */
#include "assembly.h"
#include "truth.h"

#include <pthread.h>
#include <sched.h>

#ifdef __x86_64__
ASSEMBLY(void, empty_push, "push %rbp; pop %rbp; ret");
ASSEMBLY(void, empty_endbr, "endbr64; push %rbp; pop %rbp; ret");
ASSEMBLY(void, empty_sub, "sub $8, %rsp; add $8, %rsp; ret");
#else
ASSEMBLY(void, empty_push, "stp x29, x30, [sp, -16]!; ldp x29, x30, [sp], 16; ret");
ASSEMBLY(void, empty_endbr, "hint 34; stp x29, x30, [sp, -16]!; ldp x29, x30, [sp], 16; ret");
ASSEMBLY(void, empty_sub, "sub sp, sp, 16; add sp, sp, 16; ret");
#endif

enum {
	CHILDREN = 5,
	BATCH = 256
};
static unsigned long chain;
/* Each waits for a multiplication and an addition: 4 cycles, so all take 10 us at 3 GHz. */
static int busy_steps = 7500;

/* Makes a function start with a push, as most do. */
#ifdef __x86_64__
#define SAVE_A_REGISTER() __asm__ volatile("" ::: "rbx")
#else
#define SAVE_A_REGISTER() __asm__ volatile("" ::: "x19")
#endif

static inline __attribute__((always_inline)) void compute(int steps)
{
	unsigned long value = chain;
	for (int i = 0; i < steps; i++) {
		value = value * value + 1;
		__asm__ volatile("" : "+r"(value));
	}
	chain = value;
}

REGION void busy(void)
{
	SAVE_A_REGISTER();
	compute(busy_steps);
}

REGION void busy_stepped(void)
{
	compute(busy_steps);
}

REGION void child(void)
{
	SAVE_A_REGISTER();
	compute(busy_steps / CHILDREN);
}

REGION void parent(void)
{
	SAVE_A_REGISTER();
	for (int i = 0; i < CHILDREN; i++)
		child();
	NO_TAIL_CALL();
}

REGION void quiet(void)
{
	NO_TAIL_CALL();
}

/* One page fault, with its share of giving the pages back. */
REGION void fault(void)
{
	static char *pages;
	static int next;
	if (!pages)
		pages = fresh_pages(BATCH);
	touch_pages(pages + next * PAGE, 1);
	next = (next + 1) % BATCH;
	if (next == 0)
		madvise(pages, BATCH * PAGE, MADV_DONTNEED);
}

static int there[2], back[2];

static void *echo(void *)
{
	char byte;
	while (read(there[0], &byte, 1) == 1)
		CHECK(write(back[1], &byte, 1) == 1);
	return NULL;
}

/* A round trip to a thread on the same CPU; half of its two switches is this thread's time. */
static void switches(void)
{
	char byte = 0;
	if (!there[1]) {
		pthread_t thread;
		cpu_set_t one;
		CPU_ZERO(&one);
		CPU_SET(sched_getcpu(), &one);
		CHECK(sched_setaffinity(0, sizeof one, &one) == 0 && pipe(there) == 0 &&
		      pipe(back) == 0);
		CHECK(pthread_create(&thread, NULL, echo, NULL) == 0);
	}
	CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
}

/* busy(), and quiet() beside it 100 times a second. */
static long quiet_calls;

static void mixed(void)
{
	static long due;
	long now = now_ns(CLOCK_MONOTONIC);
	if (now >= due) {
		quiet();
		quiet_calls++;
		due = now + 10000000;
	}
	busy();
}

int main(int argc, char **argv)
{
	void (*function)(void) = FIND_SCENARIO(
		argv, SCENARIO(empty_push), SCENARIO(empty_endbr), SCENARIO(empty_sub),
		SCENARIO(busy), SCENARIO(busy_stepped), SCENARIO(parent), SCENARIO(mixed),
		SCENARIO(fault), SCENARIO(switches));
	long calls = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (argc > 3)
		busy_steps = (int)strtol(argv[3], NULL, 10);
	CHECK(calls > 0);
	begin();
	long start = now_ns(CLOCK_THREAD_CPUTIME_ID);
	for (long i = 0; i < calls; i++)
		function();
	fact("(each)", "ns", (now_ns(CLOCK_THREAD_CPUTIME_ID) - start) / calls);
	fact(function == mixed ? "quiet" : argv[1], "calls",
	     function == mixed ? quiet_calls : calls);
	return 0;
}

/*
 * A function that only stacks can measure: it faults, runs and waits, and so does its caller.
 * TURNS sets the length of its loop, which has two instructions for each turn.
 */
#include "truth.h"

enum {
	PAGES = 300,
	WAIT_NS = 50 * 1000 * 1000
};

static long turns;

static inline __attribute__((always_inline)) void work(long pages, long rounds)
{
	touch_pages(fresh_pages(pages), pages);
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#endif
}

REGION void pause_here(void)
{
	CHECK(nanosleep(&(struct timespec){.tv_nsec = WAIT_NS}, NULL) == 0);
}

/* Boost's function of this name switches stacks, so none that has it gets probes. */
REGION void jump_fcontext(void)
{
	work(PAGES, turns);
	pause_here();
	NO_TAIL_CALL();
}

int main(void)
{
	begin();
	turns = strtol(getenv("TURNS") ?: "1", NULL, 10);
	pause_here();
	work(PAGES / 3, turns / 3 + 1);
	jump_fcontext();
	work(PAGES / 3, turns / 3 + 1);
}

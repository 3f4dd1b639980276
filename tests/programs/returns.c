/* Calls whose ends are costly or impossible to see from inside their own function. */
#include "truth.h"

#include <setjmp.h>

enum {
	CALLS = 20,
	ROUNDS = 100000
};

void library_callee(char *p);

static volatile long sink;
static jmp_buf landing;

/* The whole program uses it. */
REGION void popular(char *p)
{
	if (p)
		touch_pages(p, 2);
}

REGION void ends_in_popular(char *p)
{
	touch_pages(p, 1);
	popular(p + PAGE);
}

REGION void pointed_at(char *p)
{
	touch_pages(p, 1);
	popular(p + PAGE);
}

REGION void bystanding(char *p)
{
	touch_pages(p, 5);
}

REGION void jump_out(char *p)
{
	if (!p)
		longjmp(landing, 1);
	touch_pages(p, 3);
}

REGION void ends_in_jump_out(char *p)
{
	jump_out(p);
}

REGION long ends_in_loop(char *p, long rounds)
{
	long sum = 0;

	touch_pages(p, 1);
	do
		sum = sum * 31 + sink;
	while (--rounds);
	return sum;
}

static inline __attribute__((always_inline)) long inlined_loop(char *p, long rounds)
{
	long sum = 0;

	touch_pages(p, 1);
	for (long i = 0; i < rounds; i++)
		sum = sum * 31 + sink;
	return sum;
}

REGION void holds_inlined_loop(char *p, long rounds)
{
	sink = inlined_loop(p, rounds);
}

/* The probes' cost, had one been hit in every round, would be thousands of times this. */
static void fact_few_hits(const char *region)
{
	char process[32];

	snprintf(process, sizeof(process), "pid %d", getpid());
	fact_between(process, "subtracted_ns", 1, CALLS * 1000000L);
	fact(region, "calls", CALLS);
}

static void use_popular(void)
{
	for (int i = 0; i < ROUNDS; i++)
		popular(NULL);
}

static void direct(void)
{
	for (int i = 0; i < CALLS; i++) {
		ends_in_popular(fresh_pages(3));
		fault_outside();
		use_popular();
	}
	fact_few_hits("ends_in_popular");
	fact_returned("ends_in_popular", CALLS, CALLS * 3);
}

/* One call site for every function, as in a table of commands. */
REGION void dispatch(void (*function)(char *), char *p)
{
	function(p);
	sink = 0;
}

static void pointer(void)
{
	for (int i = 0; i < CALLS; i++) {
		dispatch(pointed_at, fresh_pages(3));
		dispatch(bystanding, fresh_pages(5));
		use_popular();
		usleep(20000);
	}
	fact_few_hits("pointed_at");
	fact_returned("pointed_at", CALLS, CALLS * 3);
}

/* An interpreter's loop, in which one operation is rare. All of them pass its return site. */
static void rare(void)
{
	enum {
		OPERATIONS = 3000000
	};
	char process[32];

	for (int i = 0; i < CALLS; i++) {
		dispatch(pointed_at, fresh_pages(3));
		for (int operation = 0; operation < OPERATIONS; operation++)
			dispatch(popular, NULL);
	}
	/* No trap takes as little as 50 ns. */
	snprintf(process, sizeof(process), "pid %d", getpid());
	fact_between(process, "subtracted_ns", 1, 50L * CALLS * OPERATIONS);
	fact("pointed_at", "total.voluntary-switches", 0);
	fact_returned("pointed_at", CALLS, CALLS * 3);
}

/* It waits for its return site while the other operations make that look idle. */
REGION void runs_operations(char *p)
{
	for (int operation = 0; operation < ROUNDS / CALLS * 4; operation++)
		dispatch(popular, NULL);
	popular(p);
}

REGION void enters_operations(char *p)
{
	runs_operations(p);
}

static void reentered(void)
{
	for (int i = 0; i < CALLS; i++)
		dispatch(enters_operations, fresh_pages(2));
	runs_operations(NULL);
	fact_returned("enters_operations", CALLS, CALLS * 2);
}

REGION void pointed_at_later(char *p)
{
	popular(p);
}

static void late(void)
{
	pointer();
	dispatch(pointed_at_later, fresh_pages(2));
}

/* As dispatch, with the round in a register that a call must preserve. */
REGION void dispatch_round(void (*function)(char *), char *p, long round)
{
	function(p);
	sink = round;
}

REGION void try_round(void (*function)(char *), char *p, long round)
{
	if (!setjmp(landing))
		dispatch_round(function, p, round);
}

/* A call is left, and the next from the same place is of the same function or of another. */
static void left(void)
{
	jump_out(fresh_pages(3));
	for (long i = 0; i < 4L * CALLS; i += 4) {
		try_round(ends_in_jump_out, NULL, i);
		try_round(ends_in_jump_out, fresh_pages(3), i + 1);
		try_round(ends_in_jump_out, NULL, i + 2);
		try_round(bystanding, fresh_pages(5), i + 3);
	}
	fact("ends_in_jump_out", "calls", 3 * CALLS);
	fact("ends_in_jump_out", "completed", CALLS);
	fact("ends_in_jump_out", "abandoned", 2 * CALLS);
	fact("ends_in_jump_out", "total.minor-faults", 3 * CALLS);
}

static void loop(void)
{
	for (int i = 0; i < CALLS; i++) {
		ends_in_loop(fresh_pages(1), ROUNDS);
		fault_outside();
	}
	fact_few_hits("ends_in_loop");
	fact_returned("ends_in_loop", CALLS, CALLS);
}

static void inlined(void)
{
	for (int i = 0; i < CALLS; i++) {
		holds_inlined_loop(fresh_pages(1), ROUNDS);
		fault_outside();
	}
	fact_few_hits("inlined_loop");
	fact_returned("inlined_loop", CALLS, CALLS);
}

REGION void odd(char *p, int left);

REGION void even(char *p, int left)
{
	if (left)
		odd(p, left - 1);
	else
		popular(p);
}

REGION void odd(char *p, int left)
{
	even(p, left - 1);
}

/* Only the innermost call takes the jump that leaves. */
static void mutual(void)
{
	for (int i = 0; i < CALLS; i++)
		even(fresh_pages(2), 4);
	use_popular();
	fact("even", "calls", 3L * CALLS);
	fact("even", "completed", CALLS);
	fact("even", "abandoned", 0);
	fact("even", "total.minor-faults", 2L * CALLS);
}

REGION long stores_last(char *p)
{
	__asm__ volatile("" ::: "memory");
	*(volatile char *)p = 1;
	return 3;
}

static inline __attribute__((always_inline)) long inlined_wrapper(char *p)
{
	sink = 0;
	return stores_last(p) * 5;
}

/* The inlined copy ends between the return address and the branch that a return site slides to. */
static void wrapped(void)
{
	long sum = 0;

	for (int i = 0; i < CALLS; i++)
		sum += inlined_wrapper(fresh_pages(1));
	CHECK(sum == 15L * CALLS);
	fact_returned("stores_last", CALLS, CALLS);
	fact_returned("inlined_wrapper", CALLS, CALLS);
}

void library_forwarder(char *p);

static void library(void)
{
	library_callee(fresh_pages(2));
	for (int i = 0; i < CALLS; i++) {
		library_forwarder(fresh_pages(2));
		fault_outside();
	}
	fact_returned("library_forwarder", CALLS, CALLS * 2);
}

REGION int compare(const void *one, const void *other)
{
	sink = sink + 1;
	return strcmp(one, other);
}

/* The caller is the C library. */
static void callback(void)
{
	char words[][4] = {"d", "b", "e", "a", "c"};

	qsort(words, sizeof(words) / sizeof(*words), sizeof(*words), compare);
	fact("compare", "calls", sink);
	fact("compare", "completed", sink);
}

int main(int, char **argv)
{
	return RUN_SCENARIO(argv, SCENARIO(direct), SCENARIO(pointer), SCENARIO(late),
			    SCENARIO(mutual), SCENARIO(wrapped), SCENARIO(left), SCENARIO(loop),
			    SCENARIO(inlined), SCENARIO(library), SCENARIO(callback),
			    SCENARIO(rare), SCENARIO(reentered));
}

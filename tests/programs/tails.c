/* Tail calls: a call lasts until the function that it jumped to returns. */
#include "truth.h"

enum {
	CALLS = 20,
	BOUNCES = 100
};

void library_callee(char *p);

REGION void callee(char *p)
{
	touch_pages(p, 2);
}

static void (*volatile pointer)(char *) = callee;

REGION void tail_direct(char *p)
{
	touch_pages(p, 1);
	callee(p + PAGE);
}

REGION void tail_chain(char *p)
{
	touch_pages(p, 1);
	tail_direct(p + PAGE);
}

REGION void tail_indirect(char *p)
{
	touch_pages(p, 1);
	pointer(p + PAGE);
}

REGION void tail_library(char *p)
{
	touch_pages(p, 1);
	library_callee(p + PAGE);
}

REGION void tail_pong(char *p, int left);

REGION void tail_ping(char *p, int left)
{
	touch_pages(p, 1);
	tail_pong(p + PAGE, left);
}

REGION void tail_pong(char *p, int left)
{
	touch_pages(p, 1);
	if (left > 1)
		tail_ping(p + PAGE, left - 1);
}

static void repeat(const char *name, void (*function)(char *), int pages)
{
	for (int i = 0; i < CALLS; i++) {
		function(fresh_pages(pages));
		fault_outside();
		callee(fresh_pages(2)); /* its return must not end a call that is over */
	}
	fact_returned(name, CALLS, CALLS * pages);
}

static void direct(void)
{
	repeat("tail_direct", tail_direct, 3);
}

static void chain(void)
{
	repeat("tail_chain", tail_chain, 4);
	fact("tail_chain", "self.minor-faults", CALLS);
	fact_returned("tail_direct", CALLS, CALLS * 3);
	fact("tail_direct", "self.minor-faults", CALLS);
	fact_returned("callee", 2 * CALLS, 2 * CALLS * 2);
}

static void indirect(void)
{
	repeat("tail_indirect", tail_indirect, 3);
}

static void library(void)
{
	library_callee(fresh_pages(2)); /* binding the symbol may fault */
	repeat("tail_library", tail_library, 3);
}

static void mutual(void)
{
	for (int i = 0; i < CALLS; i++) {
		tail_ping(fresh_pages(2 * BOUNCES), BOUNCES);
		fault_outside();
	}
	fact("tail_ping", "calls", CALLS * BOUNCES);
	fact("tail_ping", "completed", CALLS);
	fact("tail_ping", "total.minor-faults", CALLS * BOUNCES * 2);
	fact("tail_ping", "self.minor-faults", CALLS * BOUNCES);
	fact("tail_pong", "calls", CALLS * BOUNCES);
	fact("tail_pong", "completed", CALLS);
	fact("tail_pong", "total.minor-faults", CALLS * (BOUNCES * 2 - 1));
}

int main(int, char **argv)
{
	return RUN_SCENARIO(argv, SCENARIO(direct), SCENARIO(chain), SCENARIO(indirect),
			    SCENARIO(library), SCENARIO(mutual));
}

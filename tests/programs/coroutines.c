/* Coroutines that yield to each other from inside a call, each on its own stack. */
#include "truth.h"

#include <ucontext.h>

enum {
	COROUTINES = 3,
	CALLS = 20,
	STACK_PAGES = 32
};
static ucontext_t scheduler, contexts[COROUTINES];
static int current, returns;

REGION void leaf(char *p)
{
	touch_pages(p, 2);
}

REGION void yielding(void)
{
	CHECK(swapcontext(&contexts[current], &scheduler) == 0);
	returns++;
}

static void coroutine(void)
{
	for (int i = 0; i < CALLS; i++) {
		leaf(fresh_pages(2));
		yielding();
	}
}

static __attribute__((noinline)) void create(ucontext_t *context)
{
	CHECK(getcontext(context) == 0);
	context->uc_stack =
		(stack_t){.ss_sp = fresh_pages(STACK_PAGES), .ss_size = STACK_PAGES * PAGE};
	context->uc_link = &scheduler;
	touch_pages(context->uc_stack.ss_sp, STACK_PAGES);
	makecontext(context, coroutine, 0);
}

int main(void)
{
	begin();
	for (current = 0; current < COROUTINES; current++)
		create(&contexts[current]);
	for (int turn = 0; turn <= CALLS; turn++)
		for (current = 0; current < COROUTINES; current++)
			CHECK(swapcontext(&scheduler, &contexts[current]) == 0);
	CHECK(returns == COROUTINES * CALLS);
	fact_returned("leaf", COROUTINES * CALLS, COROUTINES * CALLS * 2);
	fact("yielding", "calls", COROUTINES * CALLS);
	return 0;
}

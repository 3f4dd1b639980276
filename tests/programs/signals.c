/* Signal handlers that run inside a call. Built with ALTERNATE_STACK, they run on another stack. */
#include "truth.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

enum {
	CALLS = 25,
	STACK_PAGES = 256,
	STACK_BYTES = STACK_PAGES * PAGE
};
static char *volatile pages;
static sigjmp_buf landing;

REGION void in_handler(char *p)
{
	touch_pages(p, 2);
}

REGION void handler(int)
{
	in_handler(pages + 2 * PAGE);
	NO_TAIL_CALL();
}

REGION void interrupted(char *p)
{
	touch_pages(p, 1);
	raise(SIGUSR1);
	touch_pages(p + PAGE, 1);
}

REGION void trapping_leaf(char *p)
{
	touch_pages(p, 1);
}

static void handle(int number, void (*function)(int))
{
	struct sigaction action = {.sa_handler = function, .sa_flags = SA_ONSTACK};
	CHECK(sigaction(number, &action, NULL) == 0);
}

static void returning(void)
{
	handle(SIGUSR1, handler);
	for (int i = 0; i < CALLS; i++) {
		interrupted(pages = fresh_pages(4));
		fault_outside();
	}
	fact_returned("interrupted", CALLS, CALLS * 4);
	fact("interrupted", "self.minor-faults", CALLS * 2);
	fact_returned("handler", CALLS, CALLS * 2);
	fact_returned("in_handler", CALLS, CALLS * 2);
}

static void jump_out(int)
{
	siglongjmp(landing, 1);
}

static void jumping(void)
{
	handle(SIGUSR1, jump_out);
	for (volatile int i = 0; i < CALLS; i++)
		if (sigsetjmp(landing, 1) == 0)
			interrupted(fresh_pages(2));
	handle(SIGUSR1, SIG_IGN);
	interrupted(fresh_pages(2));
	fact("interrupted", "calls", CALLS + 1);
	fact("interrupted", "abandoned", CALLS);
	fact("interrupted", "completed", 1);
	fact("interrupted", "total.minor-faults", 2);
}

static void unprotect(int)
{
	mprotect(pages, PAGE, PROT_READ | PROT_WRITE);
}

/* The write traps twice, and only the second trap is a minor fault. */
static void segfaulting(void)
{
	handle(SIGSEGV, unprotect);
	for (int i = 0; i < CALLS; i++) {
		pages = fresh_pages(1);
		CHECK(mprotect(pages, PAGE, PROT_NONE) == 0);
		trapping_leaf(pages);
	}
	fact_returned("trapping_leaf", CALLS, CALLS);
	fact("trapping_leaf", "total.page-faults:u", 2 * CALLS);
}

/* Each call faults on its first instruction with the same registers, and none is retried. */
static void refaulting(void)
{
	handle(SIGSEGV, jump_out);
	for (volatile int i = 0; i < CALLS; i++)
		if (sigsetjmp(landing, 1) == 0)
			trapping_leaf(pages);
	trapping_leaf(fresh_pages(1));
	fact("trapping_leaf", "calls", CALLS + 1);
	fact("trapping_leaf", "abandoned", CALLS);
	fact("trapping_leaf", "completed", 1);
}

static char *handler_stack;

static void *thread_main(void *argv)
{
#ifdef ALTERNATE_STACK
	CHECK(sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = STACK_BYTES}, NULL) == 0);
#endif
	(void)RUN_SCENARIO((char **)argv, SCENARIO(returning), SCENARIO(jumping),
			   SCENARIO(segfaulting), SCENARIO(refaulting));
	return NULL;
}

/* The handlers' stack is above the thread's, or with a second argument below it. */
int main(int argc, char **argv)
{
	char *low = fresh_pages(2 * STACK_PAGES), *high = low + STACK_BYTES;
	pthread_attr_t attributes;
	pthread_t thread;

	touch_pages(low, 2 * STACK_PAGES);
	handler_stack = argc > 2 ? low : high;
	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstack(&attributes, argc > 2 ? high : low, STACK_BYTES) == 0);
	CHECK(pthread_create(&thread, &attributes, thread_main, argv) == 0);
	return pthread_join(thread, NULL);
}

/* The process ends inside a call, by exit or by a signal. */
#include "truth.h"

#include <signal.h>

enum {
	RETURNS = 4,
	PAGES = 7
};

REGION void last_call(char *p, void (*end)(void))
{
	touch_pages(p, PAGES);
	if (end)
		end();
	NO_TAIL_CALL();
}

static void by_exit(void)
{
	_exit(0);
}

static void by_signal(void)
{
	raise(SIGKILL);
}

int main(int argc, char **)
{
	begin();
	fact("last_call", "calls", RETURNS + 1);
	fact("last_call", "completed", RETURNS);
	fact("last_call", "open", 1);
	fact("last_call", "total.minor-faults", (RETURNS + 1) * PAGES);
	for (int i = 0; i < RETURNS; i++)
		last_call(fresh_pages(PAGES), NULL);
	last_call(fresh_pages(PAGES), argc > 1 ? by_signal : by_exit);
	return 1;
}

/* 100,000 processes that each make one call. vfork keeps that to a few seconds. */
#include "truth.h"

enum {
	CHILDREN = 100000
};

REGION void brief(void)
{
	NO_TAIL_CALL();
}

static __attribute__((noinline)) void run_child(void)
{
	pid_t child = vfork();
	if (child == 0) {
		brief();
		_exit(0);
	}
	reap(child);
}

int main(void)
{
	begin();
	for (int i = 0; i < CHILDREN; i++)
		run_child();
	fact("brief", "calls", CHILDREN);
	fact("brief", "completed", CHILDREN);
	return 0;
}

/* 200 short-lived children each call a region; then a region that forks, and so returns twice. */
#include "truth.h"

enum {
	CHILDREN = 200,
	PAGES = 8,
	FORKING_CALLS = 10
};

REGION void child_region(char *p)
{
	touch_pages(p, PAGES);
}

REGION pid_t forking_region(void)
{
	pid_t child = fork();
	NO_TAIL_CALL();
	return child;
}

int main(void)
{
	begin();
	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = fork();
		if (child == 0) {
			long own = 0;
			char *p = fresh_pages(PAGES);
			warm(); /* fork left the stack and data copy-on-write */
			COUNT_FAULTS(own, child_region(p));
			CHECK(own == PAGES || own == PAGES + 1); /* see checked_fact() */
			_exit(0);
		}
		reap(child);
	}
	for (int i = 0; i < FORKING_CALLS; i++) {
		pid_t child = forking_region();
		if (child == 0)
			_exit(0);
		reap(child);
	}
	fact("child_region", "calls", CHILDREN);
	fact("child_region", "total.minor-faults", CHILDREN * PAGES);
	fact("forking_region", "calls", FORKING_CALLS);
	return 0;
}

/* The region lies between two empty marker functions; faults between the pairs must not count. */
#include "truth.h"

enum {
	PAIRS = 30,
	INSIDE = 25,
	OUTSIDE = 40
};

REGION void start_profiling(void)
{
}
REGION void end_profiling(void)
{
}

int main(void)
{
	long faults = 0;
	begin();
	for (int i = 0; i < PAIRS; i++) {
		char *p = fresh_pages(INSIDE + OUTSIDE);
		start_profiling();
		COUNT_FAULTS(faults, touch_pages(p, INSIDE));
		end_profiling();
		touch_pages(p + INSIDE * PAGE, OUTSIDE);
	}
	fact("start_profiling..end_profiling", "calls", PAIRS);
	checked_fact("start_profiling..end_profiling", "total.minor-faults", PAIRS * INSIDE,
		     faults);
	return 0;
}

/* The base case: each call writes 100 fresh pages. */
#include "truth.h"

enum {
	CALLS = 50,
	PAGES = 100
};

REGION void touch(char *p, long n)
{
	touch_pages(p, n);
}

int main(void)
{
	long faults = 0;
	begin();
	for (int i = 0; i < CALLS; i++) {
		char *p = fresh_pages(PAGES);
		COUNT_FAULTS(faults, touch(p, PAGES));
		munmap(p, PAGES * PAGE);
	}
	fact("touch", "calls", CALLS);
	checked_fact("touch", "total.minor-faults", CALLS * PAGES, faults);
	fact("touch", "completed", CALLS);
	fact("touch", "self.minor-faults", CALLS * PAGES);
	fact("touch", "total.page-faults:u", CALLS * PAGES);
	fact("touch", "total.page-faults:k", 0);
	fact("touch", "total.major-faults", 0);
	return 0;
}

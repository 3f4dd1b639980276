/* 1000 calls leave by longjmp (faulting nothing); then faults outside the region; then normal
 * calls. */
#include "truth.h"

#include <setjmp.h>

enum {
	JUMPS = 1000,
	OUTSIDE_PAGES = 5000,
	NORMAL = 100,
	PAGES = 8
};
static jmp_buf landing;
static long faults;

REGION void jumper(char *p)
{
	if (!p)
		longjmp(landing, 1);
	touch_pages(p, PAGES);
}

static __attribute__((noinline)) void call(char *p)
{
	if (setjmp(landing) == 0)
		jumper(p);
}

int main(void)
{
	begin();
	for (int i = 0; i < JUMPS; i++)
		COUNT_FAULTS(faults, call(NULL));
	touch_pages(fresh_pages(OUTSIDE_PAGES), OUTSIDE_PAGES);
	for (int i = 0; i < NORMAL; i++) {
		char *p = fresh_pages(PAGES);
		COUNT_FAULTS(faults, call(p));
	}
	fact("jumper", "calls", JUMPS + NORMAL);
	checked_fact("jumper", "total.minor-faults", NORMAL * PAGES, faults);
	fact("jumper", "completed", NORMAL);
	fact("jumper", "abandoned", JUMPS);
	fact("jumper", "open", 0);
	return 0;
}

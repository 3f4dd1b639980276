/* outer() faults by itself and calls inner() twice: total against self. */
#include "truth.h"

enum {
	CALLS = 40,
	OWN = 10,
	INNER = 15,
	ALL = OWN + 2 * INNER
};
static long inner_faults;

REGION void inner(char *p)
{
	touch_pages(p, INNER);
}

REGION void outer(char *p)
{
	COUNT_FAULTS(inner_faults, inner(p));
	touch_pages(p + INNER * PAGE, OWN);
	COUNT_FAULTS(inner_faults, inner(p + (INNER + OWN) * PAGE));
}

int main(void)
{
	long faults = 0;
	begin();
	for (int i = 0; i < CALLS; i++) {
		char *p = fresh_pages(ALL);
		COUNT_FAULTS(faults, outer(p));
	}
	fact("outer", "calls", CALLS);
	checked_fact("outer", "total.minor-faults", CALLS * ALL, faults);
	checked_fact("outer", "self.minor-faults", CALLS * OWN, faults - inner_faults);
	fact("inner", "calls", 2 * CALLS);
	checked_fact("inner", "total.minor-faults", 2 * CALLS * INNER, inner_faults);
	fact("inner", "self.minor-faults", 2 * CALLS * INNER);
	return 0;
}

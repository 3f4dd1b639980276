// Every other call leaves by exception (faulting nothing), and the catch block faults outside the
// region.
#include "truth.h"

constexpr int CALLS = 1000, PAGES = 8, OUTSIDE_PAGES = 10;

REGION void thrower(char *p)
{
	if (!p)
		throw 1;
	touch_pages(p, PAGES);
}

int main()
{
	long faults = 0;
	begin();
	try {
		throw 0; // warms the unwinder and the heap
	} catch (int) {
	}
	for (int i = 0; i < CALLS; i++) {
		char *p = i % 2 ? fresh_pages(PAGES) : nullptr;
		long before = minor_faults();
		try {
			thrower(p);
			faults += minor_faults() - before;
		} catch (int) {
			faults += minor_faults() - before;
			touch_pages(fresh_pages(OUTSIDE_PAGES), OUTSIDE_PAGES);
		}
	}
	fact("thrower", "calls", CALLS);
	checked_fact("thrower", "total.minor-faults", CALLS / 2 * PAGES, faults);
	fact("thrower", "completed", CALLS / 2);
	fact("thrower", "abandoned", CALLS / 2);
	fact("thrower", "open", 0);
	return 0;
}

/* Two functions that call each other, far deeper than the 64 uretprobes that the kernel nests. */
#include "truth.h"

enum {
	ROUNDS = 5,
	PAIRS = 250
};

REGION void odd(char *p, int left);

REGION void even(char *p, int left)
{
	odd(p + PAGE, left);
	touch_pages(p, 1);
}

REGION void odd(char *p, int left)
{
	if (left > 1)
		even(p + PAGE, left - 1);
	touch_pages(p, 1);
}

static void facts(const char *name, long pages)
{
	fact(name, "calls", ROUNDS * PAIRS);
	fact(name, "completed", ROUNDS);
	fact(name, "total.minor-faults", ROUNDS * pages);
}

int main(void)
{
	begin();
	for (int i = 0; i < ROUNDS; i++) {
		even(fresh_pages(2 * PAIRS), PAIRS);
		fault_outside();
	}
	facts("even", 2 * PAIRS);
	facts("odd", 2 * PAIRS - 1);
	fact("even", "self.minor-faults", ROUNDS * PAIRS);
	fact("odd", "self.minor-faults", ROUNDS * PAIRS);
	return 0;
}

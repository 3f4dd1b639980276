/* Recursion, also past the 64 uretprobes that the kernel nests. Each level faults twice. */
#include "truth.h"

enum {
	ROUNDS = 5
};

#define RECURSIVE(name)                                                                            \
	REGION void name(char *p, int depth)                                                       \
	{                                                                                          \
		touch_pages(p, 1);                                                                 \
		if (depth > 1)                                                                     \
			name(p + 2 * PAGE, depth - 1);                                             \
		touch_pages(p + PAGE, 1);                                                          \
	}
RECURSIVE(recurse_10)
RECURSIVE(recurse_500)
RECURSIVE(recurse_3000)

static void run(const char *name, void (*region)(char *, int), int depth)
{
	long faults = 0;
	for (int i = 0; i < ROUNDS; i++) {
		char *p = fresh_pages(2 * depth);
		COUNT_FAULTS(faults, region(p, depth));
	}
	fact(name, "calls", ROUNDS * depth);
	checked_fact(name, "total.minor-faults", ROUNDS * depth * 2, faults);
	fact(name, "completed", ROUNDS);
	fact(name, "self.minor-faults", ROUNDS * depth * 2);
}

int main(void)
{
	begin();
	run("recurse_10", recurse_10, 10);
	run("recurse_500", recurse_500, 500);
	run("recurse_3000", recurse_3000, 3000);
	return 0;
}

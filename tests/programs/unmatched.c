/* Good pairs after a stray end and a stray begin, and a pair whose calls the compiler deletes. */
#include "truth.h"

enum {
	PAIRS = 10,
	PAGES = 5
};

REGION void open_span(void)
{
}

REGION void close_span(void)
{
}

__attribute__((noinline)) void deleted_begin(void)
{
}

__attribute__((noinline)) void deleted_end(void)
{
}

int main(void)
{
	const char *name = "open_span..close_span";
	begin();
	close_span();
	open_span();
	for (int i = 0; i < PAIRS; i++) {
		fault_outside();
		char *p = fresh_pages(PAGES);
		deleted_begin();
		open_span();
		touch_pages(p, PAGES);
		close_span();
		deleted_end();
	}
	fact(name, "calls", PAIRS + 1);
	fact(name, "completed", PAIRS);
	fact(name, "abandoned", 1);
	fact(name, "unmatched_ends", 1);
	fact(name, "total.minor-faults", PAIRS * PAGES);
	return 0;
}

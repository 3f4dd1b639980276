/* A pair of USDT probes behind semaphores, each at two sites, with a number and a string. */
#define _SDT_HAS_SEMAPHORES 1
#include "truth.h"

#include <setjmp.h>
#include <sys/sdt.h>

enum {
	SMALL = 30,
	LARGE = 12
};
__attribute__((section(".probes"))) volatile unsigned short shop_order__start_semaphore,
	shop_order__done_semaphore, shop_nest__start_semaphore, shop_nest__done_semaphore;

static inline __attribute__((always_inline)) void order(int pages, const char *label)
{
	char *p = fresh_pages(pages);
	if (shop_order__start_semaphore)
		STAP_PROBE2(shop, order__start, -pages, label);
	touch_pages(p, pages);
	if (shop_order__done_semaphore)
		STAP_PROBE(shop, order__done);
	fault_outside();
}

/* The number is a constant at one site and in a register at the other. */
REGION void small_order(void)
{
	order(1, "small");
}

REGION void large_order(int pages)
{
	order(pages, "large");
}

static jmp_buf landing;

/* Each level takes one fault. The innermost may jump back to the level that `catches`. */
REGION void nest(int levels, int catches)
{
	char *p = fresh_pages(1);

	STAP_PROBE(shop, nest__start);
	touch_pages(p, 1);
	if (levels == 1 && catches)
		longjmp(landing, 1);
	if (levels > 1 && (levels != catches || !setjmp(landing)))
		nest(levels - 1, catches);
	STAP_PROBE(shop, nest__done);
}

REGION void from_deeper(void)
{
	volatile char frame[512];

	for (size_t i = 0; i < sizeof(frame); i++)
		frame[i] = 0;
	nest(1, 0);
	NO_TAIL_CALL();
}

REGION void never_ends(void)
{
	nest(1, -1);
	NO_TAIL_CALL();
}

static int nested(void)
{
	const char *name = "usdt:nest__start..nest__done";

	nest(3, 0);
	nest(3, 3);
	if (!setjmp(landing))
		never_ends();
	from_deeper();
	from_deeper();
	fact(name, "calls", 9);
	fact(name, "completed", 4);
	fact(name, "abandoned", 3);
	fact(name, "total.minor-faults", 8);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "nested"))
		return nested();
	begin();
	for (int i = 0; i < SMALL; i++)
		small_order();
	for (int i = 0; i < LARGE; i++)
		large_order(6);
	fact_returned(argc > 1 ? argv[1] : "usdt:order__start..order__done", SMALL + LARGE,
		      SMALL + LARGE * 6);
	return 0;
}

/* A pair of USDT probes behind semaphores, each at two sites, with a number and a string. */
#define _SDT_HAS_SEMAPHORES 1
#include "truth.h"

#include <sys/sdt.h>

enum {
	SMALL = 30,
	LARGE = 12
};
__attribute__((section(".probes"))) volatile unsigned short shop_order__start_semaphore,
	shop_order__done_semaphore;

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

int main(int argc, char **argv)
{
	begin();
	for (int i = 0; i < SMALL; i++)
		small_order();
	for (int i = 0; i < LARGE; i++)
		large_order(6);
	fact_returned(argc > 1 ? argv[1] : "usdt:order__start..order__done", SMALL + LARGE,
		      SMALL + LARGE * 6);
	return 0;
}

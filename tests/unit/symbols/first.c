/* C functions in each shape that a compiler leaves them in. Tests name lines by their labels. */
#include <stdio.h>
#include <stdlib.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#define KEPT __attribute__((noipa, used))

volatile int sink;
__attribute__((section(".probes"))) unsigned short shop_sale__start_semaphore,
	shop_sale__done_semaphore, depot_sale__start_semaphore;

int second(int value);

static KEPT int twin(int value)
{
	return value + sink;
}

KEPT void start_work(void)
{
	sink = 1;
}

KEPT void end_work(void)
{
	sink = 2;
}

void finish_work(void) __attribute__((alias("end_work")));

static __attribute__((noinline)) int specialised(int value, int factor)
{
	return printf("%d %d\n", value, factor);
}

static __attribute__((cold, noinline)) void complain(int value)
{
	printf("bad %d\n", value);
}

KEPT int has_cold_part(int value)
{
	if (second(value) == 12345) {
		complain(value);
		abort();
	}
	return value + sink;
}

static inline __attribute__((always_inline)) void only_inlined(int value)
{
	sink = second(value); /* inlined line */
}

inline __attribute__((always_inline)) void also_inlined(int value)
{
	sink = second(value + 7);
}
extern void also_inlined(int value);

KEPT void lines(int value)
{
	start_work();
	sink = value; /* first line */
	only_inlined(value);
	sink = value + 1; /* last line */
	/* empty line */
	end_work();
}

KEPT void probed(int value) /* next function */
{
	DTRACE_PROBE1(shop, sale__start, 42);
	only_inlined(value);
	also_inlined(value); /* call of also_inlined */
	DTRACE_PROBE(shop, sale__done);
	DTRACE_PROBE(depot, sale__start);
	sink = value;
	DTRACE_PROBE(shop, sale__done);
}

int main(void)
{
	return twin(1) + specialised(sink, 5) + specialised(sink + 1, 5);
}

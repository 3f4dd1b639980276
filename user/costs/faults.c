#include "costs/faults.h"

#include "base/array.h"
#include "base/clock.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

static constexpr size_t ROUNDS = 12;
static constexpr size_t PAGES = 6;
static constexpr double LEAST_NS = 100;

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* Noise only ever adds time, so this is the lower quartile. NAN without memory. */
static double time_fault(void)
{
	size_t page_size = getpagesize(), size = PAGES * page_size;
	char *memory =
		mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double times_ns[ROUNDS];

	if (memory == MAP_FAILED)
		return NAN;
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

		for (size_t page = 0; page < PAGES; page++)
			((volatile char *)memory)[page * page_size] = 0;
		times_ns[round] = (double)(clock_ns(CLOCK_MONOTONIC) - start_ns) / PAGES;
		madvise(memory, size, MADV_DONTNEED);
	}
	munmap(memory, size);
	qsort(times_ns, ROUNDS, sizeof(*times_ns), compare_times);
	return times_ns[ROUNDS / 4];
}

void fault_price_begin_trial(struct fault_price *price)
{
	if (price->count < FAULT_TRIALS)
		price->bare_ns = time_fault();
}

void fault_price_end_trial(struct fault_price *price)
{
	if (price->count == FAULT_TRIALS)
		return;
	price->added_ns[price->count++] = fmax(time_fault() - price->bare_ns, LEAST_NS);
	qsort(price->added_ns, price->count, sizeof(*price->added_ns), compare_times);
	price->ns = price->added_ns[price->count / 2];
}

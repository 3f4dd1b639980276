#include "events/workload.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* A line that is flushed misses every level, with no need to fill a cache of many megabytes. */
static void flush(const volatile char *line)
{
#ifdef __x86_64__
	__asm__ volatile("clflush (%0)\nmfence\nlfence" : : "r"(line) : "memory");
#else
	__asm__ volatile("dc civac, %0\ndsb sy\nisb" : : "r"(line) : "memory");
#endif
}

static uint32_t branch_at_random(uint32_t state)
{
	state = state * 1664525 + 1013904223;
	if (state >> 31)
		__asm__ volatile("nop");
	return state;
}

int workload_run(unsigned size)
{
	size_t page_size = getpagesize(), pages = (size_t)size * 2 * WORKLOAD_PAGES;
	/* The TLB cannot hold a new mapping. */
	char *memory = mmap(nullptr, pages * page_size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	uint32_t state = 1;

	if (memory == MAP_FAILED)
		return -errno;
	for (size_t i = 0; i < pages * WORKLOAD_PAGE_LINES; i++) {
		/* With no stride for a prefetcher to follow. */
		volatile char *line = memory + i % pages * page_size + (state >> 16) % page_size;

		flush(line);
		if (i % 2)
			*line = 1;
		else
			(void)*line;
		state = branch_at_random(state);
	}
	munmap(memory, pages * page_size);
	return 0;
}

/* Leaks in several ways, under churn that takes most of the faults. Prints each way's bytes. */
#include "truth.h"

#include <fcntl.h>
#include <pthread.h>

enum {
	CHURN_PAGES = 190,
	LEAKED_PAGES = 10,
	HUGE_BYTES = 2 << 20,
	FILE_BYTES = 4 << 20,
};

#define WAY static REGION void

/* It uses the pages that the leak gets next. */
WAY churn(char *memory)
{
	touch_pages(memory, CHURN_PAGES);
	madvise(memory, CHURN_PAGES * PAGE, MADV_DONTNEED);
}

WAY leak(char *memory)
{
	touch_pages(memory, LEAKED_PAGES);
}

WAY unmapped(void)
{
	char *memory = fresh_pages(100);

	touch_pages(memory, 100);
	munmap(memory, 100 * PAGE);
}

WAY moved(char *memory, char *to)
{
	touch_pages(memory, 300);
	CHECK(mremap(memory, 300 * PAGE, 300 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
	CHECK(memory == mmap(memory, 300 * PAGE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

WAY replaces_moved(char *memory)
{
	touch_pages(memory, 70);
}

/* Half of the last huge page is given back. */
WAY huge(char *memory)
{
	memory += -(size_t)memory % HUGE_BYTES;
	madvise(memory, 2 * HUGE_BYTES, MADV_HUGEPAGE);
	touch_pages(memory, 2 * HUGE_BYTES / PAGE);
	madvise(memory, 2 * HUGE_BYTES, MADV_NOHUGEPAGE); /* or khugepaged may fill it again */
	madvise(memory + 2 * HUGE_BYTES - HUGE_BYTES / 2, HUGE_BYTES / 2, MADV_DONTNEED);
}

WAY reads(const volatile char *memory, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += PAGE)
		(void)memory[at];
}

WAY reads_zeros(char *memory)
{
	churn(memory);
	reads(memory, CHURN_PAGES * PAGE);
}

WAY reads_file(void)
{
	static char block[FILE_BYTES];
	int fd = open(".", O_TMPFILE | O_RDWR, 0600);

	if (write(fd, block, FILE_BYTES) != FILE_BYTES)
		exit(1);
	reads(mmap(NULL, FILE_BYTES, PROT_READ, MAP_SHARED, fd, 0), FILE_BYTES);
	close(fd);
}

WAY in_child(void)
{
	touch_pages(fresh_pages(40), 40);
}

WAY copies(char *memory)
{
	touch_pages(memory, 300);
}

static void *outlive_first_thread(void *first)
{
	CHECK(pthread_join((pthread_t)first, NULL) == 0);
	while (access("/proc/self/exe", F_OK) == 0)
		sched_yield();
	fprintf(stderr, "alone\n");
	gate();
	exit(0);
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 50;
	char *heap, *from, *to;
	pthread_t thread;

	heap = fresh_pages(rounds * LEAKED_PAGES + CHURN_PAGES);
	from = fresh_pages(300);
	to = fresh_pages(300);
	gate();
	for (long round = 0; round < rounds; round++) {
		churn(heap + round * LEAKED_PAGES * PAGE);
		leak(heap + round * LEAKED_PAGES * PAGE);
	}
	unmapped();
	moved(from, to);
	replaces_moved(from);
	huge(fresh_pages(3 * HUGE_BYTES / PAGE));
	reads_zeros(fresh_pages(CHURN_PAGES));
	reads_file();
	if (!fork()) {
		in_child();
		_exit(0);
	}
	wait(NULL);
	copies(to);
	printf("{\"churn\":0,\"copies\":0,\"huge\":%d,\"in_child\":%ld,\"leak\":%ld,\"moved\":%ld,"
	       "\"reads\":%d,\"replaces_moved\":%ld,\"unmapped\":0}\n",
	       2 * HUGE_BYTES - HUGE_BYTES / 2, 40 * PAGE, rounds * LEAKED_PAGES * PAGE, 300 * PAGE,
	       FILE_BYTES, 70 * PAGE);
	fflush(stdout);
	pthread_create(&thread, NULL, outlive_first_thread, (void *)pthread_self());
	pthread_exit(NULL);
}

/* The same number of reads from an array: of new pages, of scattered lines, of cached lines. */
#include <regionstat.h>

#include <err.h>
#include <stddef.h>
#include <sys/mman.h>

enum {
	READS = 8192,
	PAGE = 4096,
	LINE = 64,
	SIZE = READS * PAGE
};

/* An odd step visits each of `places` once in each round, in an order that is hard to prefetch. */
static void read_from(const volatile char *array, unsigned places, unsigned stride)
{
	for (unsigned i = 0; i < READS; i++)
		(void)array[i * 2654435761U % places * stride];
}

int main(int argc, char **argv)
{
	/* Shared, since all unwritten private pages are one page of zeros, which stays cached. */
	char *array = mmap(NULL, SIZE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (array == MAP_FAILED)
		err(1, "mmap");
	madvise(array, SIZE, MADV_NOHUGEPAGE);
	if (regionstat_start("minor-faults,cache"))
		errx(1, "%s", regionstat_error());

	REGIONSTAT_BEGIN("page faults");
	read_from(array, READS, PAGE);
	REGIONSTAT_END("page faults");

	REGIONSTAT_BEGIN("cache misses");
	read_from(array, READS, PAGE);
	REGIONSTAT_END("cache misses");

	read_from(array, PAGE / LINE, LINE);
	REGIONSTAT_BEGIN("cache hits");
	read_from(array, PAGE / LINE, LINE);
	REGIONSTAT_END("cache hits");

	if (regionstat_report(argc > 1 ? argv[1] : "-", NULL))
		errx(1, "%s", regionstat_error());
	return 0;
}

/* Major faults: reads a mapped, evicted temp file in $TMPDIR (default /var/tmp; not tmpfs). */
#include "truth.h"

#include <fcntl.h>

enum {
	CALLS = 10,
	PAGES = 20,
	BYTES = CALLS * PAGES * PAGE
};

REGION void read_cold(volatile char *p)
{
	for (int i = 0; i < PAGES; i++)
		(void)p[i * PAGE];
}

REGION void write_file(int fd, const char *page)
{
	for (int i = 0; i < CALLS * PAGES; i++)
		CHECK(write(fd, page, PAGE) == PAGE);
}

static char *map_cold_file(void)
{
	char path[4096], page[PAGE];
	snprintf(path, sizeof path, "%s/major.XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
	int fd = mkstemp(path);
	CHECK(fd >= 0 && unlink(path) == 0);
	memset(page, 'x', PAGE);
	long blocks = thread_usage().ru_oublock;
	write_file(fd, page);
	fact("write_file", "total.write-bytes", 512 * (thread_usage().ru_oublock - blocks));
	CHECK(fsync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
	char *p = mmap(NULL, BYTES, PROT_READ, MAP_SHARED, fd, 0);
	CHECK(p != MAP_FAILED && madvise(p, BYTES, MADV_RANDOM) == 0);
	madvise(p, BYTES, MADV_NOHUGEPAGE);
	return p;
}

int main(void)
{
	begin();
	char *p = map_cold_file();
	struct rusage before = thread_usage();
	for (int i = 0; i < CALLS; i++)
		read_cold(p + i * PAGES * PAGE);
	struct rusage after = thread_usage();
	fact("read_cold", "calls", CALLS);
	checked_fact("read_cold", "total.major-faults", CALLS * PAGES,
		     after.ru_majflt - before.ru_majflt);
	checked_fact("read_cold", "total.minor-faults", 0, after.ru_minflt - before.ru_minflt);
	fact("read_cold", "total.read-bytes", 512 * (after.ru_inblock - before.ru_inblock));
	return 0;
}

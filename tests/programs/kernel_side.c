/* Faults the kernel takes for the thread: inside read(), and inside mmap(MAP_POPULATE). */
#include "truth.h"

#include <fcntl.h>
#include <sys/prctl.h>

enum {
	CALLS = 20,
	PAGES = 64,
	BYTES = PAGES * PAGE
};

REGION void read_fresh(int fd, char *p)
{
	CHECK(read(fd, p, BYTES) == BYTES);
}

REGION void map_populate(void)
{
	void *p = mmap(NULL, BYTES, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	CHECK(p != MAP_FAILED);
}

int main(void)
{
	long read_faults = 0, populate_faults = 0;
	int fd = open("/dev/zero", O_RDONLY);
	CHECK(fd >= 0);
	CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0); /* madvise would come too late */
	begin();
	for (int i = 0; i < CALLS; i++) {
		char *p = fresh_pages(PAGES);
		COUNT_FAULTS(read_faults, read_fresh(fd, p));
		COUNT_FAULTS(populate_faults, map_populate());
	}
	fact("read_fresh", "calls", CALLS);
	checked_fact("read_fresh", "total.minor-faults", CALLS * PAGES, read_faults);
	fact("map_populate", "calls", CALLS);
	checked_fact("map_populate", "total.minor-faults", CALLS * PAGES, populate_faults);
	fact("read_fresh", "total.page-faults:k", CALLS * PAGES);
	fact("read_fresh", "total.page-faults:u", 0);
	fact("map_populate", "total.page-faults:k", 0);
	fact("map_populate", "total.page-faults:u", 0);
	return 0;
}

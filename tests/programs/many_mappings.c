/* Has thousands of mappings of files, as a JVM or a database does. */
#include "truth.h"

#include <fcntl.h>

enum {
	MAPPINGS = 3000,
	CALLS = 20
};

REGION void among_mappings(char *p)
{
	touch_pages(p, 1);
}

int main(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	for (int i = 0; i < MAPPINGS; i++)
		CHECK(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0) != MAP_FAILED);
	begin();
	for (int i = 0; i < CALLS; i++)
		among_mappings(fresh_pages(1));
	fact_returned("among_mappings", CALLS, CALLS);
	return 0;
}

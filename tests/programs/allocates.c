/* After its gate, calls malloc and memcpy a known number of times and does nothing else. */
#include "truth.h"

enum {
	ALLOCATIONS = 3000,
	COPIES = 700
};
static void *volatile block;
static volatile size_t size = 100;

int main(void)
{
	static char from[256], to[256];
	fact("malloc", "calls", ALLOCATIONS);
	fact("malloc", "completed", ALLOCATIONS);
	fact("memcpy", "calls", COPIES);
	fact("memcpy", "completed", COPIES);
	fflush(stdout);
	gate();
	for (int i = 0; i < ALLOCATIONS; i++)
		block = malloc(size);
	for (int i = 0; i < COPIES; i++)
		block = memcpy(to, from, size);
	_exit(0);
}

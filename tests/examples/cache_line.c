/*
 * Reads an array of n bytes that is in no cache. Each line misses L1 once, so n divided by the
 * misses of read_array is the size of a line. cache_line.sh does the division.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	LARGER_THAN_L1 = 16 << 20
};

__attribute__((noipa)) void read_array(const volatile char *array, size_t size)
{
	for (size_t i = 0; i < size; i++)
		(void)array[i];
}

int main(int argc, char **argv)
{
	size_t size = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	char *array = size && size < 1UL << 32 ? malloc(size + LARGER_THAN_L1) : NULL;

	if (!array) {
		fprintf(stderr, "usage: cache_line BYTES (1 to 4294967295)\n");
		return 2;
	}
	memset(array, 1, size + LARGER_THAN_L1);
	/* A large memset may go around the cache, so push the array out with plain stores. */
	for (volatile char *byte = array + size; byte < array + size + LARGER_THAN_L1; byte += 16)
		*byte = 2;
	read_array(array, size);
	free(array);
	return 0;
}

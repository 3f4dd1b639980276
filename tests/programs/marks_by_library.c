/*
 * Its markers are in a library that it is linked with. With ALONE it has some of its own instead,
 * in the subset of C99 and C++11.
 */
#include <stdio.h>

#ifdef ALONE

#include "../../user/lib/regionstat.h"

#define NAME "twice"

static int twice(int number)
{
	REGIONSTAT_SCOPE(NAME);
	return 2 * number;
}

int main(int argc, char **argv)
{
	REGIONSTAT_BEGIN("a name, in \"quotes\"");
	printf(NAME "\tcompleted\t%d\t%d\n", twice(argc), twice(argc));
	REGIONSTAT_END("a name, in \"quotes\"");
	return !argv;
}

#else

void in_library(char *page, void (*callback)(void));

static void state_the_truth(void)
{
	puts("in_library\tcompleted\t1\t1");
}

int main(void)
{
	char page;

	in_library(&page, state_the_truth);
	return 0;
}

#endif

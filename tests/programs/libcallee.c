/* A library to link against: a callee for tails.c, and two versions of one symbol for symbols.c. */
#include "truth.h"

REGION void library_callee(char *p)
{
	touch_pages(p, 2);
}

REGION void old_version(char *p)
{
	touch_pages(p, 1);
}
__asm__(".symver old_version, versioned@OLD");

REGION void new_version(char *p)
{
	touch_pages(p, 2);
}
__asm__(".symver new_version, versioned@@NEW");

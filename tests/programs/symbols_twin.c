/* A second static function named helper, for symbols.c. */
#include "truth.h"

static REGION void helper(char *p)
{
	touch_pages(p, 2);
}

void (*const twin_helper)(char *) = helper;

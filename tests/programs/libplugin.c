/* The library that dlopened.c loads. */
#include "truth.h"

REGION void plugin_work(char *p, long n)
{
	touch_pages(p, n);
}

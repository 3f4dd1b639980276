/* The library that dlopened.c loads. */
#include "truth.h"

REGION void plugin_work(char *p, long n)
{
	touch_pages(p, n);
}

#ifdef FIBERS
#include <ucontext.h>

int (*plugin_switch)(ucontext_t *, const ucontext_t *) = swapcontext;
#endif

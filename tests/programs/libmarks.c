/* A marked library, which calls back into a marked program. */
#include "../../user/lib/regionstat.h"
#include "truth.h"

void in_library(char *page, void (*callback)(void))
{
	REGIONSTAT_SCOPE("in_library");
	touch_pages(page, 1);
	callback();
}

void never_ends(void)
{
	REGIONSTAT_BEGIN("endless");
}

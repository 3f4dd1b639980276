/* What a hit means for an open call. The rule for markers is the library's too. */
#pragma once

#include <stdbool.h>

enum verdict {
	KEEP_AND_STOP,
	KEEP,
	COMPLETE,
	ABANDON
};

/*
 * For a marker that is passed while another is open. `height` is positive if that one began in an
 * enclosing function, and 0 if in this one, which may hold inlined copies of itself.
 */
static inline enum verdict judge_marker(bool is_end, bool same_region, bool same_site,
					long long height)
{
	if (!same_region)
		return is_end && height < 0 ? ABANDON : KEEP;
	if (is_end)
		return COMPLETE;
	if (height > 0)
		return KEEP_AND_STOP;
	return height || same_site ? ABANDON : KEEP;
}

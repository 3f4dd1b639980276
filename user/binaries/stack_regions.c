#include "binaries/stack_regions.h"

int stack_regions_find(struct binaries *, const struct stack_frame *frames, size_t count,
		       const double *, struct stack_regions *found)
{
	found->all.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (!frames[i].file)
			continue;
		ARRAY_EACH(range, &frames[i].file->region_ranges) {
			bool is_new = range_contains(range->code.range, frames[i].address);

			ARRAY_EACH(known, &found->all)
				is_new &= known->region != range->region;
			if (is_new && ARRAY_ADD(&found->all, {range->region, 1, true, false}))
				return -ENOMEM;
		}
	}
	return 0;
}

#include "request/request.h"

static const struct region_spec ALL_MARKERS = {
	.kind = REGION_MARKER, .text = "marker:*", .what = "marker:*", .begin = "*"};

bool request_has_markers(const struct request *request)
{
	ARRAY_EACH(spec, &request->regions)
		if (spec->kind == REGION_MARKER)
			return true;
	return false;
}

struct request request_with_all_markers(const struct request *request)
{
	struct request marked = *request;

	marked.regions.items = (struct region_spec *)&ALL_MARKERS;
	marked.regions.count = 1;
	marked.implies_markers = true;
	return marked;
}

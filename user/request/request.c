#include "request/request.h"

static const struct region_spec ALL_MARKERS = {
	.kind = REGION_MARKER, .text = "marker:*", .what = "marker:*", .begin = "*"};

bool request_has_kind(const struct request *request, enum region_kind kind)
{
	ARRAY_EACH(spec, &request->regions)
		if (spec->kind == kind)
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

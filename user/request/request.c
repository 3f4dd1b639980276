#include "request/request.h"

#include "base/cleanup.h"
#include "base/shell.h"

static const struct region_spec ALL_MARKERS = {
	.kind = REGION_MARKER, .text = "marker:*", .what = "marker:*", .begin = "*"};

bool request_has_kind(const struct request *request, enum region_kind kind)
{
	ARRAY_EACH(spec, &request->regions)
		if (spec->kind == kind)
			return true;
	return false;
}

char *request_target_words(const struct request *request, const char *between)
{
	static const char *const OPTIONS[] = {
		[TARGET_PID] = "-p",
		[TARGET_COMM] = "--comm",
		[TARGET_CGROUP] = "--cgroup",
		[TARGET_UNIT] = "--unit",
		[TARGET_CONTAINER] = "--container",
		[TARGET_ALL] = "-a",
	};
	char *words = nullptr;
	size_t size;
	FILE *stream = open_memstream(&words, &size);

	if (!stream)
		return nullptr;
	ARRAY_EACH(target, &request->targets) {
		AUTO_FREE char *name = target->name ? shell_quote(target->name) : nullptr;

		fprintf(stream, "%s%s", target == request->targets.items ? "" : between,
			OPTIONS[target->kind]);
		if (target->kind == TARGET_PID)
			fprintf(stream, " %d", target->pid);
		else if (name)
			fprintf(stream, " %s", name);
	}
	fclose(stream);
	return words;
}

struct request request_with_all_markers(const struct request *request)
{
	struct request marked = *request;

	marked.regions.items = (struct region_spec *)&ALL_MARKERS;
	marked.regions.count = 1;
	marked.implies_markers = true;
	return marked;
}

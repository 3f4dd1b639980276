#include "profiler/unseen_functions.h"

#include "base/cleanup.h"

#include <string.h>

enum {
	NAMED_MOST = 8
};

struct search {
	const struct request *request;
	const struct runtime *runtime;
	struct lookup known; /* the names that have a row, or have been counted */
	FILE *names;
	size_t count;
};

static bool is_matched(const struct search *search, const struct runtime_frame *function)
{
	ARRAY_EACH(spec, &search->request->regions)
		if (spec->kind == search->runtime->kind &&
		    runtime_name_matches(search->runtime, spec->begin, function))
			return true;
	return false;
}

static int visit(void *context, const struct runtime_frame *function)
{
	struct search *search = context;
	size_t length = strlen(function->name);

	if (lookup_find(&search->known, function->name, length, &(size_t){}) ||
	    !is_matched(search, function))
		return 0;
	if (search->count < NAMED_MOST)
		fprintf(search->names, "%s%s", search->count ? ", " : "", function->name);
	search->count++;
	return lookup_set(&search->known, function->name, length, 0);
}

int unseen_functions_add_note(const struct runtime_frames *frames, enum runtime_id id,
			      struct snapshot *snapshot)
{
	struct search search = {frames->binaries->request, .runtime = frames->runtimes[id]};
	AUTO_FREE char *names = nullptr;
	size_t size;
	int status = 0;

	if (!search.runtime || !search.runtime->list ||
	    !request_has_kind(search.request, search.runtime->kind))
		return 0;
	search.names = open_memstream(&names, &size);
	if (!search.names)
		return -ENOMEM;
	ARRAY_EACH(row, &snapshot->regions)
		status = status ?: lookup_set(&search.known, row->name, strlen(row->name), 0);
	status = status ?: search.runtime->list(frames->states[id], visit, &search);
	lookup_free(&search.known);
	if (search.count > NAMED_MOST)
		fprintf(search.names, " and %zu more", search.count - NAMED_MOST);
	fclose(search.names);
	if (status || !search.count)
		return status;
	return snapshot_add_note(
		snapshot,
		"No stack showed %s. That may be inlining, the interpreter or newer code, so the cost is unknown, not 0.",
		names);
}

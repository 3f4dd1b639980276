#include "engine/markers.h"

#include "base/cleanup.h"
#include "binaries/identity.h"
#include "kernel/tables.h"
#include "symbols/markers.h"
#include "target/linked.h"

static const struct region_spec ALL_MARKERS = {
	.kind = REGION_MARKER, .text = "marker:*", .what = "marker:*", .begin = "*"};

bool markers_are_requested(const struct request *request)
{
	ARRAY_EACH(spec, &request->regions)
		if (spec->kind == REGION_MARKER)
			return true;
	return false;
}

struct request markers_imply(const struct request *request)
{
	struct request marked = *request;

	marked.regions.items = (struct region_spec *)&ALL_MARKERS;
	marked.regions.count = 1;
	marked.implies_markers = true;
	return marked;
}

static bool may_imply(const struct request *request)
{
	return !request->regions.count && request->markers != MARKERS_OFF &&
	       features_check_privilege(true, &(struct error){}) == 0;
}

static bool has_markers(struct elf_file *file, void *context)
{
	(void)context;
	return markers_exist(file);
}

int markers_look_in_command(const struct request *request)
{
	return request->command && may_imply(request) &&
			       linked_files_any(request->command[0], has_markers, nullptr)
		       ? MARKERS_FOUND
		       : 0;
}

static bool is_new(struct lookup *seen, struct file_id id)
{
	size_t index;

	return !lookup_find(seen, &id, sizeof(id), &index) && !lookup_set(seen, &id, sizeof(id), 0);
}

static bool is_marked(const struct mappings *mappings, const struct mapping *mapping)
{
	AUTO_CLOSE int root = mappings_open_root(mappings);
	int fd = root < 0 ? root : mappings_open_file(mappings, mapping);
	struct elf_file *file;
	bool found;

	if (fd < 0 || elf_file_open(fd, mapping->path, root, &file, &(struct error){}))
		return false;
	found = markers_exist(file);
	elf_file_close(file);
	return found;
}

struct search {
	struct kernel *kernel;
	struct lookup files;
};

static int look_in_aggregate(void *context, const void *key, const void *value)
{
	CLEANUP(mappings_free) struct mappings mappings = {};
	const struct aggregate *aggregate = value;
	struct search *search = context;

	(void)key;
	if (identity_read_mappings(search->kernel, (pid_t)aggregate->pid, &mappings))
		return VISIT_KEEP;
	ARRAY_EACH(mapping, &mappings.files)
		if (is_new(&search->files, mapping->id) && is_marked(&mappings, mapping))
			return MARKERS_FOUND;
	return VISIT_KEEP;
}

int markers_look_in_targets(struct run *run)
{
	struct search search = {.kernel = run->kernel};
	int status = 0;

	if (may_imply(run->request) && !run->placement.shares_all)
		status = table_scan(run->kernel, TABLE_AGGREGATES, look_in_aggregate, &search);
	lookup_free(&search.files);
	return status;
}

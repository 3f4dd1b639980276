#include "engine/markers.h"

#include "base/cleanup.h"
#include "base/lookup.h"
#include "binaries/identity.h"
#include "kernel/tables.h"
#include "symbols/markers.h"
#include "target/linked.h"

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

bool markers_are_in_command(const struct request *request)
{
	return request->command && may_imply(request) &&
	       linked_files_any(request->command[0], has_markers, nullptr);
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
	bool has_found;
};

static int look_in_aggregate(void *context, const void *key, const void *value)
{
	CLEANUP(mappings_free) struct mappings mappings = {};
	const struct aggregate *aggregate = value;
	struct search *search = context;

	(void)key;
	if (search->has_found ||
	    identity_read_mappings(search->kernel, (pid_t)aggregate->pid, &mappings))
		return VISIT_KEEP;
	ARRAY_EACH(mapping, &mappings.files)
		if (!search->has_found && is_new(&search->files, mapping->id))
			search->has_found = is_marked(&mappings, mapping);
	return VISIT_KEEP;
}

bool markers_are_in_targets(const struct request *request, struct kernel *kernel)
{
	struct search search = {.kernel = kernel};

	if (may_imply(request))
		table_scan(kernel, TABLE_AGGREGATES, look_in_aggregate, &search);
	lookup_free(&search.files);
	return search.has_found;
}

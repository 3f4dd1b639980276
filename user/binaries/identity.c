#include "binaries/identity.h"

#include "base/cleanup.h"
#include "base/lookup.h"
#include "target/layers.h"

static int drop_repeats(struct mappings *mappings)
{
	CLEANUP(lookup_free) struct lookup seen = {};
	size_t kept = 0, unused;
	int status = 0;

	ARRAY_EACH(mapping, &mappings->files) {
		if (lookup_find(&seen, &mapping->id, sizeof(mapping->id), &unused)) {
			free(mapping->path);
			continue;
		}
		status = status ?: lookup_set(&seen, &mapping->id, sizeof(mapping->id), kept);
		mappings->files.items[kept++] = *mapping;
	}
	mappings->files.count = kept;
	return status;
}

int identity_read_mappings(struct kernel *kernel, pid_t pid, struct mappings *mappings)
{
	CLEANUP(areas_free) struct mapped_areas areas = {};
	int status = mappings_read(pid, mappings);

	if (status || !mappings->files.count)
		return status;
	status = areas_read(kernel, mappings->task, &areas);
	ARRAY_EACH(mapping, &mappings->files) {
		const struct mapped_area *area = areas_find(&areas, mapping->start);

		if (status || !area || !area->file.inode)
			return status ?: -EAGAIN;
		mapping->id = area->file;
	}
	return drop_repeats(mappings);
}

struct wanted_file {
	struct kernel *kernel;
	struct file_id id;
};

static bool is_wanted(void *context, int fd)
{
	const struct wanted_file *wanted = context;
	struct file_id id;

	return areas_identify(wanted->kernel, fd, &id) == 0 && file_id_equal(id, wanted->id);
}

static bool is_still_mapped(struct kernel *kernel, const struct mappings *mappings,
			    const struct mapping *mapping)
{
	CLEANUP(areas_free) struct mapped_areas areas = {};
	const struct mapped_area *area = areas_read(kernel, mappings->task, &areas)
						 ? nullptr
						 : areas_find(&areas, mapping->start);

	return area && file_id_equal(area->file, mapping->id);
}

int identity_open(struct kernel *kernel, const struct mappings *mappings,
		  const struct mapping *mapping)
{
	AUTO_CLOSE int fd = mappings_open_file(mappings, mapping);
	struct file_id id;
	int status;

	if (fd < 0)
		return fd;
	/* The layer's own file comes first, since the overlay may copy it up at any time. */
	status = layers_open_lower(mappings, mapping, fd, is_wanted,
				   &(struct wanted_file){kernel, mapping->id});
	if (status >= 0)
		return status;
	status = areas_identify(kernel, fd, &id);
	if (status || file_id_equal(id, mapping->id))
		return status ?: TAKE_FD(fd);
	return is_still_mapped(kernel, mappings, mapping) ? -EXDEV : -ESTALE;
}

bool identity_leads_to(struct kernel *kernel, int fd, struct file_id id)
{
	AUTO_CLOSE int fresh = safe_reopen(fd);

	return fresh >= 0 && is_wanted(&(struct wanted_file){kernel, id}, fresh);
}

static int find_untraced_user(void *id, const struct mapped_area *area)
{
	return area->is_executable && !area->is_of_target &&
	       file_id_equal(area->file, *(const struct file_id *)id);
}

bool identity_has_untraced_users(struct kernel *kernel, struct file_id id)
{
	return areas_visit_all(kernel, find_untraced_user, &id);
}

#include "target/bystanders.h"

#include "base/cleanup.h"

#include <string.h>

/* Each overlay shows the same inode under a device of its own. */
static bool is_same(const struct mapping *mapping, struct file_id file, const char *path)
{
	return (uint32_t)mapping->id.inode == (uint32_t)file.inode &&
	       (mapping->id.device == file.device ||
		strcmp(basename(mapping->path), basename(path)) == 0);
}

static bool process_maps(pid_t pid, struct file_id file, const char *path)
{
	CLEANUP(mappings_free) struct mappings mappings = {};
	int status = mappings_read(pid, &mappings);

	ARRAY_EACH(mapping, &mappings.files)
		if (is_same(mapping, file, path))
			return true;
	return status == -ENOMEM;
}

bool bystander_maps(struct file_id file, const char *path,
		    bool (*is_target)(const void *context, pid_t pid), const void *context)
{
	AUTO_CLOSEDIR DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, nullptr, 10);

		if (pid > 0 && !is_target(context, pid) && process_maps(pid, file, path))
			return true;
	}
	return !processes;
}

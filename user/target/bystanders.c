#include "target/bystanders.h"

#include "base/cleanup.h"

#include <string.h>

static bool process_maps(pid_t pid, struct file_id file)
{
	CLEANUP(mappings_free) struct mappings mappings = {0};
	int status = mappings_read(pid, &mappings);

	ARRAY_EACH(mapping, &mappings.files)
		if (memcmp(&mapping->id, &file, sizeof(file)) == 0)
			return true;
	return status == -ENOMEM;
}

bool bystander_maps(struct file_id file, bool (*is_target)(const void *context, pid_t pid),
		    const void *context)
{
	AUTO_CLOSEDIR DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && !is_target(context, pid) && process_maps(pid, file))
			return true;
	}
	return !processes;
}

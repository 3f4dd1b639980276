/* Processes that run a file and are no targets. */
#pragma once

#include "target/mappings.h"

/* Whether a process that `is_target` rejects maps the file. True when in doubt. */
bool bystander_maps(struct file_id file, const char *path,
		    bool (*is_target)(const void *context, pid_t pid), const void *context);

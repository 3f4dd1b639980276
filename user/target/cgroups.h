/* The cgroup v2 tree, wherever it is mounted. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stdint.h>

/* The ID of the cgroup at `path`: inside the tree, as /proc/PID/cgroup shows it, or in full. */
int cgroup_id_of(const char *path, uint64_t *id, struct error *error);

/* The path inside the tree, malloc'd; NULL if the cgroup is gone. */
char *cgroup_path_of(uint64_t id);

/* The name of the cgroup of the running container whose ID starts with `id`. */
int cgroup_name_of_container(const char *id, char name[NAME_MAX + 1], struct error *error);

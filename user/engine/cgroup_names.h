/* The paths of cgroups, remembered because a cgroup may be gone before its last rows are made. */
#pragma once

#include "base/array.h"
#include "base/lookup.h"
#include "kernel/kernel.h"

/* A zeroed one is empty. */
struct cgroup_names {
	ARRAY(char *) paths;
	struct lookup index;
};

/* NULL without memory. */
const char *cgroup_names_find(struct cgroup_names *names, uint64_t id);

/* Finds those of all processes in the maps. */
int cgroup_names_learn(struct cgroup_names *names, struct kernel *kernel);
void cgroup_names_free(struct cgroup_names *names);

#include "engine/cgroup_names.h"

#include "kernel/tables.h"
#include "target/cgroups.h"

#include <stdio.h>

const char *cgroup_names_find(struct cgroup_names *names, uint64_t id)
{
	size_t index = names->paths.count;

	if (!lookup_find(&names->index, &id, sizeof(id), &index)) {
		char **known = ARRAY_PUSH(&names->paths);

		if (known && !(*known = cgroup_path_of(id)) &&
		    asprintf(known, "(cgroup %ju)", (uintmax_t)id) < 0)
			*known = nullptr;
		if (!known || !*known || lookup_set(&names->index, &id, sizeof(id), index))
			return nullptr;
	}
	return names->paths.items[index];
}

static int learn_aggregate(void *names, const void *key, const void *value)
{
	const struct aggregate *aggregate = value;

	(void)key;
	return !aggregate->pid || cgroup_names_find(names, aggregate->cgroup_id) ? VISIT_KEEP
										 : -ENOMEM;
}

int cgroup_names_learn(struct cgroup_names *names, struct kernel *kernel)
{
	return table_scan(kernel, TABLE_AGGREGATES, learn_aggregate, names);
}

void cgroup_names_free(struct cgroup_names *names)
{
	ARRAY_EACH(path, &names->paths)
		free(*path);
	ARRAY_FREE(&names->paths);
	lookup_free(&names->index);
}

#include "binaries/runtime_regions.h"

#include "binaries/internal.h"

#include <stdio.h>
#include <string.h>

/* No process maps it, so it is never probed or evicted. */
static const struct file NO_FILE = {.path = ""};

int binaries_reserve_regions(struct binaries *binaries)
{
	struct region *all;

	if (binaries->regions.all.capacity >= REGION_LIMIT)
		return 0;
	all = reallocarray(binaries->regions.all.items, REGION_LIMIT, sizeof(*all));
	if (!all)
		return -ENOMEM;
	binaries->regions.all.items = all;
	binaries->regions.all.capacity = REGION_LIMIT;
	return 0;
}

int binaries_find_runtime_region(struct binaries *binaries, size_t spec, const char *name,
				 const char *path, uint32_t *number)
{
	struct region region = {.file = (struct file *)&NO_FILE,
				.spec = spec,
				.is_on_stacks = true,
				.is_of_runtime = true};

	binaries->specs[spec].has_begin = binaries->specs[spec].has_end = true;
	if (asprintf(&region.key, "%zu:%s %s", strlen(name), name, path) < 0)
		return -ENOMEM;
	region.path = strchr(region.key, '\0') - strlen(path);
	return binaries_number_region(binaries, region, name, number);
}

bool binaries_has_runtime_specs(const struct binaries *binaries)
{
	ARRAY_EACH(spec, &binaries->request->regions)
		if (spec_is_of_runtime(spec))
			return true;
	return false;
}

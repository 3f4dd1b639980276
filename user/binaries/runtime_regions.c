#include "binaries/runtime_regions.h"

#include "base/cleanup.h"
#include "binaries/internal.h"

#include <stdio.h>
#include <string.h>

/* Up to so many, a function that is idle keeps what has been learned of it. */
static constexpr size_t FEW_REGIONS = 1024;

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

void binaries_note_runtime_match(struct binaries *binaries, size_t spec)
{
	binaries->specs[spec].has_begin = binaries->specs[spec].has_end = true;
}

int binaries_find_runtime_region(struct binaries *binaries, size_t spec, const char *name,
				 const char *path, struct region **found)
{
	struct region region = {.file = (struct file *)&NO_FILE,
				.spec = spec,
				.is_on_stacks = true,
				.is_of_runtime = true,
				.interpreted_callers = UINT8_MAX};
	uint32_t number;
	int status;

	*found = nullptr;
	if (asprintf(&region.key, "%zu:%s %s", strlen(name), name, path) < 0)
		return -ENOMEM;
	region.path = strchr(region.key, '\0') - strlen(path);
	status = binaries_number_region(binaries, region, name, &number);
	if (!status && number < USER_REGION_LIMIT)
		*found = &binaries->regions.all.items[number];
	return status;
}

struct region *binaries_runtime_region(struct binaries *binaries, uint32_t id)
{
	return region_with_id(&binaries->regions, id)
		       ? &binaries->regions.all.items[region_index_of(id)]
		       : nullptr;
}

int binaries_release_runtime_regions(struct binaries *binaries)
{
	bool are_many = binaries_regions_in_use(binaries) > FEW_REGIONS;
	int status = 0;

	ARRAY_EACH(region, &binaries->regions.all)
		if (!TAKE_OR(region->was_on_stack, false) && region->is_of_runtime && are_many)
			status = status
					 ?: binaries_release_region(binaries,
								    region_index_of(region->id));
	return status;
}

bool binaries_has_runtime_specs(const struct binaries *binaries)
{
	ARRAY_EACH(spec, &binaries->request->regions)
		if (spec_is_of_runtime(spec))
			return true;
	return false;
}

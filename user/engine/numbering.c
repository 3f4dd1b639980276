/* The numbers by which the BPF programs know regions and sites. Those of evicted files are reused.
 */
#include "engine/catalog_parts.h"

#include "base/cleanup.h"
#include "kernel/uprobes.h"

#include <string.h>

struct site_key {
	uint64_t file, offset, region, action;
};

void catalog_free_region(struct region *region)
{
	free(region->name);
	free(region->key);
	free(region->refusal);
	free(region->missing);
	free(region->extra);
	ARRAY_FREE(&region->return_sites.all);
}

/* The budget goes on governing a number, so one that is reused stays in or out. */
static int add_region(struct catalog *catalog, struct region added, size_t *number)
{
	struct region *region;

	if (catalog->spare_regions.count) {
		*number = catalog->spare_regions.items[--catalog->spare_regions.count];
		region = &catalog->regions.items[*number];
		added.is_in = region->is_in;
	} else {
		*number = catalog->regions.count;
		region = ARRAY_PUSH(&catalog->regions);
	}
	if (!region || !added.name) {
		catalog_free_region(&added);
		return -ENOMEM;
	}
	*region = added;
	return lookup_set(&catalog->region_index, added.key, strlen(added.key), *number);
}

/* A function belongs to its file. The two halves of a pair may lie in different ones. */
int catalog_find_region(struct catalog *catalog, struct file *file, size_t spec,
			const struct region_match *match, uint32_t *number)
{
	bool is_half = match->shape == SHAPE_PAIR && (!match->begins.count || !match->ends.count);
	size_t index = USER_REGION_LIMIT;
	AUTO_FREE char *key = nullptr;
	int status = 0;

	if (asprintf(&key, "%p %s", is_half ? nullptr : (const void *)file, match->name) < 0)
		return -ENOMEM;
	if (!lookup_find(&catalog->region_index, key, strlen(key), &index) &&
	    catalog->regions.count - catalog->spare_regions.count < USER_REGION_LIMIT)
		status = add_region(catalog,
				    (struct region){.name = strdup(match->name),
						    .key = TAKE(key),
						    .file = file,
						    .spec = spec,
						    .is_go = match->is_go,
						    .is_in = catalog->admits_at_once},
				    &index);
	catalog->past_limit += index == USER_REGION_LIMIT;
	*number = index;
	return status;
}

int catalog_release_region(struct catalog *catalog, uint32_t number)
{
	struct region *region = &catalog->regions.items[number];

	if (region->is_rejected && region->is_in)
		kernel_gates(catalog->kernel)[number].closed = false;
	lookup_remove(&catalog->region_index, region->key, strlen(region->key));
	catalog_free_region(region);
	*region = (struct region){.spec = SIZE_MAX, .is_in = region->is_in};
	return ARRAY_ADD(&catalog->spare_regions, number);
}

static struct site_key key_of(const struct known_site *known)
{
	const struct site_action *action = &known->site.action;

	return (struct site_key){(uintptr_t)known->file, known->site.offset,
				 action->role == SITE_HAND_OVER ? 0 : known->region,
				 action->role << 24 | action->condition << 16 | action->flags};
}

int catalog_find_site(struct catalog *catalog, struct known_site known, uint32_t *number)
{
	struct probe_site site = {known.site.action, known.site.address, known.region,
				  catalog->regions.items[known.region].return_group,
				  probe_cost_of(&catalog->costs, &known.site.action)};
	struct site_key key = key_of(&known);
	size_t index;

	if (lookup_find(&catalog->site_index, &key, sizeof(key), &index)) {
		*number = index;
		return 0;
	}
	*number = catalog->sites.count;
	if (catalog->spare_sites.count)
		*number = catalog->spare_sites.items[--catalog->spare_sites.count];
	else if (!ARRAY_PUSH(&catalog->sites))
		return -ENOMEM;
	known.cost_ns = site.cost_ns;
	catalog->sites.items[*number] = known;
	catalog->site_changes++;
	return uprobes_define(catalog->kernel, *number, &site, 1)
		       ?: lookup_set(&catalog->site_index, &key, sizeof(key), *number);
}

int catalog_release_site(struct catalog *catalog, uint32_t number)
{
	const struct known_site *known = &catalog->sites.items[number];
	struct site_key key = key_of(known);

	if (known->site.action.role == SITE_RETURNED &&
	    known->file == catalog->regions.items[known->region].file)
		uprobes_forget_return(catalog->kernel, return_key_of(catalog, known));
	lookup_remove(&catalog->site_index, &key, sizeof(key));
	catalog->sites.items[number] = (struct known_site){};
	catalog->site_changes++;
	return ARRAY_ADD(&catalog->spare_sites, number);
}

int catalog_answer_return(const struct catalog *catalog, struct return_key key, uint32_t site)
{
	struct return_answer answer = {.site_number = site, .is_probed = site != NO_SITE};

	if (answer.is_probed) {
		answer.site = catalog->sites.items[site].site.returned;
		answer.is_idle = catalog->sites.items[site].is_idle;
	}
	return uprobes_answer_return(catalog->kernel, key, answer);
}

/* The numbers by which the BPF programs know regions and sites. Those of evicted files are reused.
 */
#include "binaries/internal.h"

#include "base/cleanup.h"
#include "kernel/uprobes.h"

#include <string.h>

struct site_key {
	uint64_t file, offset, region, action;
};

void binaries_free_region(struct region *region)
{
	free(region->name);
	free(region->key);
	free(region->refusal);
	free(region->missing);
	free(region->extra);
	ARRAY_FREE(&region->return_sites.all);
}

/* The budget goes on governing a number, so one that is reused stays in or out. */
static int add_region(struct binaries *binaries, struct region added, size_t *number)
{
	struct region *region;

	if (binaries->spare_regions.count) {
		*number = binaries->spare_regions.items[--binaries->spare_regions.count];
		region = &binaries->regions.items[*number];
		added.is_attached = region->is_attached;
	} else {
		*number = binaries->regions.count;
		region = ARRAY_PUSH(&binaries->regions);
	}
	if (!region || !added.name) {
		binaries_free_region(&added);
		return -ENOMEM;
	}
	*region = added;
	return lookup_set(&binaries->region_index, added.key, strlen(added.key), *number);
}

/* A function belongs to its file. The two halves of a pair may lie in different ones. */
int binaries_find_region(struct binaries *binaries, struct file *file, size_t spec,
			const struct region_match *match, uint32_t *number)
{
	bool is_half = match->shape == SHAPE_PAIR && (!match->begins.count || !match->ends.count);
	size_t index = USER_REGION_LIMIT;
	AUTO_FREE char *key = nullptr;
	int status = 0;

	if (asprintf(&key, "%p %s", is_half ? nullptr : (const void *)file, match->name) < 0)
		return -ENOMEM;
	if (!lookup_find(&binaries->region_index, key, strlen(key), &index) &&
	    binaries->regions.count - binaries->spare_regions.count < USER_REGION_LIMIT)
		status = add_region(binaries,
				    (struct region){.name = strdup(match->name),
						    .key = TAKE(key),
						    .file = file,
						    .spec = spec,
						    .is_go = match->is_go,
						    .is_attached = binaries->admits_at_once},
				    &index);
	binaries->past_limit += index == USER_REGION_LIMIT;
	*number = index;
	return status;
}

int binaries_release_region(struct binaries *binaries, uint32_t number)
{
	struct region *region = &binaries->regions.items[number];

	if (region->is_rejected && region->is_attached)
		kernel_gates(binaries->kernel)[number].closed = false;
	lookup_remove(&binaries->region_index, region->key, strlen(region->key));
	binaries_free_region(region);
	*region = (struct region){.spec = SIZE_MAX, .is_attached = region->is_attached};
	return ARRAY_ADD(&binaries->spare_regions, number);
}

static struct site_key key_of(const struct known_site *known)
{
	const struct site_action *action = &known->site.action;

	return (struct site_key){(uintptr_t)known->file, known->site.offset,
				 action->role == SITE_HAND_OVER ? 0 : known->region,
				 action->role << 24 | action->condition << 16 | action->flags};
}

int binaries_find_site(struct binaries *binaries, struct known_site known, uint32_t *number)
{
	struct probe_site site = {known.site.action, known.site.address, known.region,
				  binaries->regions.items[known.region].return_group,
				  probe_cost_of(&binaries->costs, &known.site.action)};
	struct site_key key = key_of(&known);
	size_t index;

	if (lookup_find(&binaries->site_index, &key, sizeof(key), &index)) {
		*number = index;
		return 0;
	}
	*number = binaries->sites.count;
	if (binaries->spare_sites.count)
		*number = binaries->spare_sites.items[--binaries->spare_sites.count];
	else if (!ARRAY_PUSH(&binaries->sites))
		return -ENOMEM;
	known.cost_ns = site.cost_ns;
	binaries->sites.items[*number] = known;
	binaries->site_changes++;
	return uprobes_define(binaries->kernel, *number, &site, 1)
		       ?: lookup_set(&binaries->site_index, &key, sizeof(key), *number);
}

int binaries_release_site(struct binaries *binaries, uint32_t number)
{
	const struct known_site *known = &binaries->sites.items[number];
	struct site_key key = key_of(known);

	if (known->site.action.role == SITE_RETURNED &&
	    known->file == binaries->regions.items[known->region].file)
		uprobes_forget_return(binaries->kernel, return_key_of(binaries, known));
	lookup_remove(&binaries->site_index, &key, sizeof(key));
	binaries->sites.items[number] = (struct known_site){};
	binaries->site_changes++;
	return ARRAY_ADD(&binaries->spare_sites, number);
}

int binaries_answer_return(const struct binaries *binaries, struct return_key key, uint32_t site)
{
	struct return_answer answer = {.site_number = site, .is_probed = site != NO_SITE};

	if (answer.is_probed) {
		answer.site = binaries->sites.items[site].site.returned;
		answer.is_idle = binaries->sites.items[site].is_idle;
	}
	return uprobes_answer_return(binaries->kernel, key, answer);
}

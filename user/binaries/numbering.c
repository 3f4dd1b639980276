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

static int add_region(struct binaries *binaries, struct region added, size_t *number)
{
	struct region *region;

	if (binaries->spare_regions.count) {
		*number = binaries->spare_regions.items[--binaries->spare_regions.count];
		region = &binaries->regions.all.items[*number];
		added.id = region->id + REGION_LIMIT;
	} else {
		*number = added.id = binaries->regions.all.count;
		region = ARRAY_PUSH(&binaries->regions.all);
	}
	if (!region || !added.name) {
		binaries_free_region(&added);
		return -ENOMEM;
	}
	*region = added;
	return lookup_set(&binaries->region_index, added.key, strlen(added.key), *number);
}

int binaries_number_region(struct binaries *binaries, struct region region, const char *name,
			   uint32_t *number)
{
	size_t index = USER_REGION_LIMIT;
	int status = 0;

	if (!lookup_find(&binaries->region_index, region.key, strlen(region.key), &index) &&
	    binaries_regions_in_use(binaries) < USER_REGION_LIMIT) {
		region.name = strdup(name);
		status = add_region(binaries, region, &index);
	} else {
		free(region.key);
	}
	binaries->past_limit += index == USER_REGION_LIMIT;
	*number = index;
	return status;
}

/* A function belongs to its file. The two halves of a pair may lie in different ones. */
int binaries_find_region(struct binaries *binaries, struct file *file, size_t spec,
			 const struct region_match *match, uint32_t *number)
{
	bool is_half = match->shape == SHAPE_PAIR && (!match->begins.count || !match->ends.count);
	struct region region = {.file = file,
				.spec = spec,
				.is_go = match->is_go,
				.path = file->path,
				.build_id = elf_file_facts(file->elf)->build_id,
				.is_marker = match->shape == SHAPE_MARKER};

	if (asprintf(&region.key, "%p %s", is_half ? nullptr : (const void *)file, match->name) < 0)
		return -ENOMEM;
	return binaries_number_region(binaries, region, match->name, number);
}

int binaries_release_region(struct binaries *binaries, uint32_t number)
{
	struct region *region = &binaries->regions.all.items[number];

	lookup_remove(&binaries->region_index, region->key, strlen(region->key));
	binaries_free_region(region);
	*region = (struct region){.id = region->id, .spec = SIZE_MAX};
	return ARRAY_ADD(&binaries->spare_regions, number);
}

int binaries_reject_site(struct binaries *binaries, uint32_t site, int code)
{
	const struct known_site *known = &binaries->sites.items[site];
	struct region *region = &binaries->regions.all.items[known->region];

	region->is_rejected = true;
	free(region->refusal);
	if (asprintf(&region->refusal, "the kernel would not probe the %s at %#jx: %s",
		     known->site.instruction, (uintmax_t)known->site.address, strerror(-code)) >= 0)
		return 0;
	region->refusal = nullptr;
	return -ENOMEM;
}

void binaries_note_copy(struct binaries *binaries, uint32_t region)
{
	binaries->regions.all.items[region].is_copied = true;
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
	const struct region *region = region_of_site(binaries, &known);
	struct probe_site site = {known.site.action, known.site.address, region->id,
				  region->return_group,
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
	    known->file == binaries->regions.all.items[known->region].file)
		uprobes_forget_return(binaries->kernel, return_key_of(binaries, known));
	lookup_remove(&binaries->site_index, &key, sizeof(key));
	binaries->sites.items[number] = (struct known_site){};
	binaries->site_changes++;
	return ARRAY_ADD(&binaries->spare_sites, number);
}

/* Hidden regions for the rivals of real ones. A rival that is never called is on no stack. */
#include "binaries/internal.h"

#include "base/cleanup.h"
#include "binaries/frame_cache.h"
#include "probes/rivals.h"

/* In one file. */
enum {
	RIVALS_LIMIT = 64,
	MATCHES_LIMIT = 512,
};

static int add_rival(struct binaries *binaries, struct file *file, uint64_t address)
{
	char name[32];
	uint32_t region;
	int status;

	/* Real regions that are still to come must find room. */
	if (file->rivals.count == RIVALS_LIMIT ||
	    binaries->regions.all.count - binaries->spare_regions.count >= USER_REGION_LIMIT / 2 ||
	    region_of_function(file, address) < USER_REGION_LIMIT)
		return 0;
	snprintf(name, sizeof(name), "rival at %#jx", (uintmax_t)address);
	status = binaries_find_region(binaries, file, SIZE_MAX,
				      &(struct region_match){.name = name}, &region);
	if (status)
		return status;
	binaries->regions.all.items[region].is_hidden = true;
	binaries->region_changes++;
	return ARRAY_ADD(&file->rivals, {address, region});
}

static int add_rivals_of(struct binaries *binaries, struct file *file,
			 const struct region_match *match)
{
	struct rivals rivals = {};
	int status = 0;

	ARRAY_EACH(body, &match->begins)
		if (!status && !body->is_resolver &&
		    region_of_function(file, body->address) < USER_REGION_LIMIT)
			status = rivals_find(file->code, body->address, &rivals);
	ARRAY_EACH(address, &rivals.addresses)
		status = status ?: add_rival(binaries, file, *address);
	ARRAY_FREE(&rivals.addresses);
	return status;
}

int binaries_add_rivals(struct binaries *binaries, struct file *file)
{
	int status = 0;

	while (!status && binaries->request->budget > 0 && file->has_tail_jumps &&
	       file->rivals.count < RIVALS_LIMIT && file->matches_with_rivals < MATCHES_LIMIT &&
	       file->matches_with_rivals < file->regions.count) {
		const struct region_match *match =
			&file->matches.all.items[file->matches_with_rivals++];

		if (match->shape == SHAPE_FUNCTION && !match->is_go)
			status = add_rivals_of(binaries, file, match);
	}
	return status;
}

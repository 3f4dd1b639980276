#include "simulate/boundaries.h"

#include "base/cleanup.h"
#include "symbols/elf_private.h"
#include "symbols/region_match.h"
#include "symbols/safe_open.h"

#include <fcntl.h>

struct address_key {
	uint64_t file, address;
};

static struct boundary *add_boundary(struct simulated_regions *regions, uint64_t address)
{
	struct address_key key = {regions->file_count, address};
	size_t index = regions->boundaries.count;

	if (!lookup_find(&regions->addresses, &key, sizeof(key), &index) &&
	    (lookup_set(&regions->addresses, &key, sizeof(key), index) ||
	     ARRAY_ADD(&regions->boundaries, {.region = NO_REGION})))
		return nullptr;
	return &regions->boundaries.items[index];
}

int boundaries_add_region(struct simulated_regions *regions, const char *name, const char *file,
			  size_t *index)
{
	struct simulated_region *region;
	int status;

	*index = regions->all.count;
	status = lookup_intern(&regions->names, "", 1, (const char *[]){name, file}, 2, index);
	if (status || *index < regions->all.count)
		return status;
	region = ARRAY_PUSH(&regions->all);
	return region ? optional_copy(&region->name, name) : -ENOMEM;
}

static int add_remark(struct simulated_regions *regions, struct remark from, const char *file,
		      const char *reason)
{
	struct remark *remark = reason ? ARRAY_PUSH(&regions->remarks) : nullptr;

	if (!remark)
		return reason ? -ENOMEM : 0;
	*remark = (struct remark){.refused = from.refused, .extra = from.extra};
	return optional_copy(&remark->name, from.name)
		?: optional_copy(&remark->file, file) ?: optional_copy(&remark->reason, reason);
}

static const char *refusal_of(const struct region_match *match)
{
	const code_points *sides[] = {&match->begins, &match->ends};

	for (size_t i = 0; i < LENGTH(sides); i++)
		ARRAY_EACH(point, sides[i])
			if (point->is_resolver)
				return "it is an IFUNC; name its implementations, as in '__memmove_*'";
	if (match->refusal || match->begins.count || match->ends.count)
		return match->refusal;
	return "it was inlined everywhere, and only calls are simulated; mark it noinline";
}

static int add_match(struct simulated_regions *regions, struct spec_state *state,
		     const struct elf_facts *file, const struct region_match *match)
{
	const char *refusal = refusal_of(match);
	const char *missing = match->instances.count
				      ? "its inlined copies are not simulated; mark it noinline"
				      : match->missing;
	bool is_pair = match->shape == SHAPE_PAIR;
	size_t index = is_pair ? regions->pairs.items[state->pair] : 0;
	struct simulated_region *region;
	struct boundary *boundary;

	state->has_begin |= refusal || match->begins.count;
	state->has_end |= refusal || !is_pair || match->ends.count;
	if (refusal)
		return add_remark(regions, (struct remark){match->name, .refused = true},
				  file->path, refusal);
	if (!is_pair && boundaries_add_region(regions, match->name, file->path, &index))
		return -ENOMEM;
	region = &regions->all.items[index];
	region->is_partial |= missing != nullptr;
	if (!region->file && match->begins.count &&
	    (optional_copy(&region->file, file->path) ||
	     optional_copy(&region->build_id, file->build_id)))
		return -ENOMEM;
	ARRAY_EACH(point, &match->begins) {
		if (!(boundary = add_boundary(regions, point->address)))
			return -ENOMEM;
		boundary->is_part = point->is_part;
		if (!is_pair)
			boundary->region = index;
		else if (!point->is_part)
			boundary->begins |= (pair_set)1 << state->pair;
	}
	ARRAY_EACH(point, &match->ends) {
		if (!(boundary = add_boundary(regions, point->address)))
			return -ENOMEM;
		boundary->ends |= (pair_set)!point->is_part << state->pair;
	}
	return add_remark(regions, (struct remark){.name = match->name}, file->path, missing)
		       ?: add_remark(regions, (struct remark){match->name, .extra = true},
				     file->path, match->extra);
}

static bool applies_to(const struct region_spec *spec, const struct elf_facts *file)
{
	AUTO_FREE char *path = spec->file ? realpath(spec->file, nullptr) : nullptr;

	return !spec->file || (path && strcmp(path, file->path) == 0) ||
	       (!strchr(spec->file, '/') && region_spec_names_file(spec, file->path, file->soname));
}

int boundaries_search(struct simulated_regions *regions, struct elf_file *file)
{
	const char *path = file->facts.path;
	int status = lookup_set(&regions->files, path, strlen(path), ++regions->file_count);

	for (size_t i = 0; !status && i < regions->request->regions.count; i++) {
		const struct region_spec *spec = &regions->request->regions.items[i];
		CLEANUP(region_matches_free) struct region_matches matches = {};

		if (applies_to(spec, &file->facts))
			status = (regions->specs[i].is_thorough
					  ? region_match_find_thorough
					  : region_match_find)(file, spec, nullptr, &matches);
		ARRAY_EACH(match, &matches.all)
			status = status
					 ?: add_match(regions, &regions->specs[i], &file->facts,
						      match);
	}
	return status;
}

int simulated_regions_add_file(struct simulated_regions *regions, const char *path)
{
	struct elf_file *file;
	size_t number;
	int fd, status;

	if (!regions->request->regions.count || *path != '/' ||
	    lookup_find(&regions->files, path, strlen(path), &number))
		return 0;

	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);

	fd = safe_open_in_root(root, path);
	if (fd < 0 || elf_file_open(fd, path, root, &file, &(struct error){}))
		return lookup_set(&regions->files, path, strlen(path), 0)
			       ?: add_remark(regions, (struct remark){.name = basename(path)}, path,
					     "the file could not be read after the run");
	status = boundaries_search(regions, file);
	elf_file_close(file);
	return status;
}

const struct boundary *simulated_regions_at(const struct simulated_regions *regions,
					    const char *path, uint64_t address)
{
	size_t number, index;

	if (!lookup_find(&regions->files, path, strlen(path), &number) ||
	    !lookup_find(&regions->addresses, &(struct address_key){number, address},
			 sizeof(struct address_key), &index))
		return nullptr;
	return &regions->boundaries.items[index];
}

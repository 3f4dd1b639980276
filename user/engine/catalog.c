/* Finds the regions in each file, and plans them for each set of files that a process maps. */
#include "engine/catalog_parts.h"

#include "base/cleanup.h"
#include "target/ifunc.h"
#include "target/process_traits.h"
#include "target/shadow_stacks.h"

#include <string.h>

int catalog_open(struct catalog *catalog, struct error *error)
{
	size_t count = catalog->request->regions.count;
	int status = 0;

	catalog->specs = calloc(count + 1, sizeof(*catalog->specs));
	if (!catalog->specs)
		return -ENOMEM;
	for (size_t i = 0; !status && i < count; i++)
		status = catalog_check_path(&catalog->request->regions.items[i], &catalog->specs[i],
					    error);
	return status;
}

void catalog_free_image(struct image **image)
{
	if (!*image)
		return;
	ARRAY_EACH(layout, &(*image)->layouts)
		layout_free(layout);
	ARRAY_FREE(&(*image)->layouts);
	ARRAY_FREE(&(*image)->files);
	free(*image);
}

void catalog_close(struct catalog *catalog)
{
	for (size_t i = 0; catalog->specs && i < catalog->request->regions.count; i++)
		free(catalog->specs[i].real_path);
	free(catalog->specs);
	ARRAY_EACH(image, &catalog->images)
		catalog_free_image(image);
	ARRAY_EACH(file, &catalog->files)
		catalog_free_file(*file);
	ARRAY_EACH(region, &catalog->regions)
		catalog_free_region(region);
	ARRAY_FREE(&catalog->spare_regions);
	ARRAY_FREE(&catalog->spare_sites);
	ARRAY_FREE(&catalog->images);
	ARRAY_FREE(&catalog->files);
	ARRAY_FREE(&catalog->regions);
	ARRAY_FREE(&catalog->sites);
	lookup_free(&catalog->file_index);
	lookup_free(&catalog->region_index);
	lookup_free(&catalog->site_index);
}

bool image_has_file(const struct image *image, const struct file *file)
{
	ARRAY_EACH(each, &image->files)
		if (*each == file)
			return true;
	return false;
}

bool image_is_retired(const struct image *image)
{
	ARRAY_EACH(file, &image->files)
		if ((*file)->is_retired)
			return true;
	return false;
}

static int search(struct catalog *catalog, struct file *file, size_t index,
		  const struct ifunc_resolver *ifuncs, bool thoroughly)
{
	const struct region_spec *spec = &catalog->request->regions.items[index];
	struct spec_state *state = &catalog->specs[index];
	int status;

	if (!catalog_spec_applies(catalog, index, file))
		return 0;
	state->has_file = true;
	status = (thoroughly ? region_match_find_thorough
			     : region_match_find)(file->elf, spec, ifuncs, &file->matches);
	while (!status && file->regions.count < file->matches.all.count) {
		const struct region_match *match = &file->matches.all.items[file->regions.count];
		uint32_t region;

		state->needs_debug_file |= thoroughly;
		state->has_begin |=
			match->shape != SHAPE_PAIR || match->begins.count || match->refusal;
		state->has_end |= match->shape != SHAPE_PAIR || match->ends.count || match->refusal;
		status = catalog_find_region(catalog, file, index, match, &region)
				 ?: ARRAY_ADD(&file->regions, region);
	}
	return status;
}

/* If a debug file has given the match, the next version of that library needs its own read. */
static bool has_match(const struct catalog *catalog, const struct image *image, size_t spec)
{
	const struct spec_state *state = &catalog->specs[spec];

	if (!state->needs_debug_file)
		return state->has_begin || state->has_end;
	ARRAY_EACH(file, &image->files)
		ARRAY_EACH(region, &(*file)->regions)
			if (*region < USER_REGION_LIMIT &&
			    catalog->regions.items[*region].spec == spec)
				return true;
	return false;
}

/* Debug files are slow to read, so they wait until a region has matched nowhere else. */
static int search_image(struct catalog *catalog, const struct image *image,
			const struct ifunc_resolver *ifuncs)
{
	size_t specs = catalog->request->regions.count;
	int status = 0;

	ARRAY_EACH(file, &image->files) {
		for (size_t i = 0; !status && (*file)->elf && !(*file)->is_searched && i < specs;
		     i++)
			status = search(catalog, *file, i, ifuncs, false);
		(*file)->is_searched = true;
	}
	ARRAY_EACH(file, &image->files) {
		for (size_t i = 0;
		     !status && (*file)->elf && !(*file)->is_searched_thoroughly && i < specs; i++)
			if (!has_match(catalog, image, i))
				status = search(catalog, *file, i, ifuncs, true);
		(*file)->is_searched_thoroughly = true;
	}
	return status;
}

static int plan_image(struct catalog *catalog, struct image *image, const struct mappings *mappings,
		      struct elf_file *const *mapped)
{
	struct ifunc_resolver ifuncs;
	int status = ifunc_open(mappings, mapped, &ifuncs);

	if (status)
		return status;
	status = search_image(catalog, image, &ifuncs);
	ifunc_close(&ifuncs);
	catalog->avoids_calls |= shadow_stacks_are_possible(mappings->task);
	ARRAY_EACH(file, &image->files)
		if (catalog->avoids_calls && (*file)->code)
			code_file_avoid_calls((*file)->code);
	ARRAY_EACH(file, &image->files) {
		struct layout *layout;

		if (status || !(*file)->regions.count)
			continue;
		layout = ARRAY_PUSH(&image->layouts);
		status = layout ? catalog_lay_out(catalog, image, *file, layout) : -ENOMEM;
	}
	return status;
}

/* One with the same files, that is inert only if `image` may be. */
static struct image *find_equal(const struct catalog *catalog, const struct image *image)
{
	ARRAY_EACH(each, &catalog->images)
		if ((*each)->files.count == image->files.count &&
		    (image->is_inert || !(*each)->is_inert) &&
		    memcmp((*each)->files.items, image->files.items,
			   image->files.count * sizeof(struct file *)) == 0)
			return *each;
	return nullptr;
}

int catalog_find_image(struct catalog *catalog, const struct mappings *mappings, bool forced,
		       bool may_be_inert, struct image **found)
{
	CLEANUP(catalog_free_image) struct image *image = calloc(1, sizeof(*image));
	AUTO_FREE struct elf_file **elves = calloc(mappings->files.count + 1, sizeof(*elves));
	AUTO_FREE struct elf_file **mapped = calloc(mappings->files.count + 1, sizeof(*mapped));
	int status = image && elves && mapped ? 0 : -ENOMEM;
	size_t elf_count = 0;
	bool is_complete;

	*found = nullptr;
	for (size_t i = 0; !status && i < mappings->files.count; i++) {
		struct file *file;

		status = catalog_find_file(catalog, mappings, &mappings->files.items[i], &file);
		if (status || image_has_file(image, file))
			continue;
		status = ARRAY_ADD(&image->files, file);
		mapped[i] = file->elf;
		if (file->elf)
			elves[elf_count++] = file->elf;
	}
	if (status || !image->files.count)
		return status;
	is_complete = needed_libraries_are_mapped(elves, elf_count, mappings);
	if (!is_complete && !forced)
		return 0;
	image->is_inert = may_be_inert && catalog->uretprobes == URETPROBES_ON_LEAVES &&
			  is_complete && elf_count == image->files.count &&
			  !mappings->has_generated_code;
	*found = find_equal(catalog, image);
	if (*found)
		return 0;
	image->is_inert = image->is_inert && process_is_safe_for_uretprobes(elves, elf_count);
	image->traits =
		process_traits_of_files(elves, elf_count) | (is_complete ? 0 : PROCESS_LOADS_CODE);
	status = plan_image(catalog, image, mappings, mapped) ?: ARRAY_ADD(&catalog->images, image);
	if (!status)
		*found = TAKE(image);
	return status;
}

int catalog_find_lone_image(struct catalog *catalog, const char *path, struct image **image)
{
	struct mapping mapping = {.path = (char *)path};
	const struct mappings mappings = {.files = {.items = &mapping, .count = 1}};
	int status = catalog_find_file_at(catalog, &mapping);

	*image = nullptr;
	status = status ?: catalog_find_image(catalog, &mappings, true, false, image);
	return status == -ENOMEM ? status : 0;
}

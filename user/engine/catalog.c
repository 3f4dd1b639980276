#include "engine/catalog.h"

#include "base/cleanup.h"
#include "target/habits.h"
#include "target/ifunc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static bool is_path(const struct region_spec *spec)
{
	return spec->file && strchr(spec->file, '/');
}

/* A path that the tool cannot see may still be right in a target's own root, or come later. */
static int check_path(const struct region_spec *spec, struct spec_state *state, struct error *error)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	struct elf_file *elf = NULL;
	struct stat facts;
	int status, fd;

	if (!is_path(spec) || stat(spec->file, &facts))
		return 0;
	if (!S_ISREG(facts.st_mode))
		return error_set(error, -EINVAL, "%s is not a regular file", spec->file);
	fd = open(spec->file, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_system(error, -errno, "cannot open %s", spec->file);
	state->id = (struct file_id){facts.st_dev, facts.st_ino};
	state->real_path = realpath(spec->file, NULL);
	status = elf_file_open(fd, spec->file, root, &elf, error);
	if (!status)
		elf_file_close(elf);
	return status;
}

int catalog_open(struct catalog *catalog, struct error *error)
{
	size_t count = catalog->request->regions.count;
	int status = 0;

	catalog->specs = calloc(count + 1, sizeof(*catalog->specs));
	if (!catalog->specs)
		return -ENOMEM;
	for (size_t i = 0; !status && i < count; i++)
		status = check_path(&catalog->request->regions.items[i], &catalog->specs[i], error);
	return status;
}

static void free_file(struct file *file)
{
	region_matches_free(&file->matches);
	if (file->code)
		code_file_close(file->code);
	if (file->elf)
		elf_file_close(file->elf);
	ARRAY_FREE(&file->regions);
	ARRAY_FREE(&file->shared.sites.all);
	free(file->path);
	free(file->problem);
	free(file);
}

static void free_image(struct image **image)
{
	if (!*image)
		return;
	ARRAY_EACH(layout, &(*image)->layouts)
		ARRAY_FREE(&layout->sites.all);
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
		free_image(image);
	ARRAY_EACH(file, &catalog->files)
		free_file(*file);
	ARRAY_EACH(region, &catalog->regions) {
		free(region->name);
		free(region->refusal);
		free(region->missing);
		free(region->extra);
	}
	ARRAY_FREE(&catalog->images);
	ARRAY_FREE(&catalog->files);
	ARRAY_FREE(&catalog->regions);
	ARRAY_FREE(&catalog->sites);
	lookup_free(&catalog->file_index);
	lookup_free(&catalog->image_index);
	lookup_free(&catalog->region_index);
	lookup_free(&catalog->site_index);
}

/* An open file keeps its inode from being reused, so its ID stays its own. */
static int find_file(struct catalog *catalog, const struct mappings *mappings,
		     const struct mapping *mapping, struct file **found)
{
	AUTO_CLOSE int root = -1;
	struct error error = {0};
	struct file *file;
	int status, fd;
	size_t index;

	if (lookup_find(&catalog->file_index, &mapping->id, sizeof(mapping->id), &index)) {
		*found = catalog->files.items[index];
		return 0;
	}
	root = mappings_open_root(mappings);
	fd = root < 0 ? root : mappings_open_file(mappings, mapping);
	if (fd == -ENOENT || fd == -ESRCH || fd == -ESTALE)
		return -EAGAIN;
	file = calloc(1, sizeof(*file));
	if (!file || ARRAY_ADD(&catalog->files, file)) {
		cleanup_fd(&fd);
		free(file);
		return -ENOMEM;
	}
	*found = file;
	file->id = mapping->id;
	file->path = strdup(mapping->path);
	status = fd < 0 ? error_system(&error, fd, "cannot open %s", mapping->path)
			: elf_file_open(fd, mapping->path, root, &file->elf, &error);
	if (status) {
		file->elf = NULL;
		file->problem = strdup(error_text(&error, status));
	}
	if (!file->path || (status ? !file->problem : code_file_open(file->elf, &file->code)))
		return -ENOMEM;
	return lookup_set(&catalog->file_index, &file->id, sizeof(file->id),
			  catalog->files.count - 1);
}

bool catalog_spec_applies(const struct catalog *catalog, size_t index, const struct file *file)
{
	const struct region_spec *spec = &catalog->request->regions.items[index];
	const struct spec_state *state = &catalog->specs[index];
	struct stat facts;

	if (!spec->file)
		return true;
	if (!is_path(spec))
		return region_spec_names_file(spec, file->path, elf_file_facts(file->elf)->soname);
	return strcmp(file->path, spec->file) == 0 ||
	       (state->real_path && strcmp(file->path, state->real_path) == 0) ||
	       (fstat(elf_file_fd(file->elf), &facts) == 0 && facts.st_dev == state->id.device &&
		facts.st_ino == state->id.inode);
}

/* A function belongs to its file. The two halves of a pair may lie in different ones. */
static int find_region(struct catalog *catalog, const struct file *file, size_t spec,
		       const struct region_match *match, uint32_t *region)
{
	bool is_half = match->shape == SHAPE_PAIR && (!match->begins.count || !match->ends.count);
	struct region added = {.file = file,
			       .spec = spec,
			       .is_go = match->is_go,
			       .is_in = catalog->admits_at_once};
	AUTO_FREE char *key = NULL;
	size_t index = catalog->regions.count;
	int size = asprintf(&key, "%p %s", is_half ? NULL : (const void *)file, match->name);

	if (size < 0)
		return -ENOMEM;
	if (!lookup_find(&catalog->region_index, key, size, &index) && index < USER_REGION_LIMIT) {
		added.name = strdup(match->name);
		if (!added.name || ARRAY_ADD(&catalog->regions, added)) {
			free(added.name);
			return -ENOMEM;
		}
		if (lookup_set(&catalog->region_index, key, size, index))
			return -ENOMEM;
	}
	catalog->past_limit += index == USER_REGION_LIMIT;
	*region = index;
	return 0;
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

		state->has_begin |=
			match->shape != SHAPE_PAIR || match->begins.count || match->refusal;
		state->has_end |= match->shape != SHAPE_PAIR || match->ends.count || match->refusal;
		status = find_region(catalog, file, index, match, &region)
				 ?: ARRAY_ADD(&file->regions, region);
	}
	return status;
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
			if (!catalog->specs[i].has_begin && !catalog->specs[i].has_end)
				status = search(catalog, *file, i, ifuncs, true);
		(*file)->is_searched_thoroughly = true;
	}
	return status;
}

static int plan_image(struct catalog *catalog, struct image *image, const struct mappings *mappings)
{
	struct ifunc_resolver ifuncs;
	int status = ifunc_open(mappings, &ifuncs);

	if (status)
		return status;
	status = search_image(catalog, image, &ifuncs);
	ifunc_close(&ifuncs);
	ARRAY_EACH(file, &image->files) {
		struct layout *layout;

		if (status || !(*file)->regions.count)
			continue;
		layout = ARRAY_PUSH(&image->layouts);
		status = layout ? catalog_lay_out(catalog, image, *file, image->hazards, layout)
				: -ENOMEM;
	}
	return status;
}

int catalog_find_image(struct catalog *catalog, const struct mappings *mappings, bool forced,
		       struct image **found)
{
	CLEANUP(free_image) struct image *image = calloc(1, sizeof(*image));
	AUTO_FREE struct elf_file **elves = calloc(mappings->files.count + 1, sizeof(*elves));
	size_t elf_count = 0, index, key_size;
	int status = image && elves ? 0 : -ENOMEM;

	*found = NULL;
	for (size_t i = 0; !status && i < mappings->files.count; i++) {
		struct file *file;

		status = find_file(catalog, mappings, &mappings->files.items[i], &file)
				 ?: ARRAY_ADD(&image->files, file);
		if (!status && file->elf)
			elves[elf_count++] = file->elf;
	}
	if (status || !(forced || files_are_complete(elves, elf_count)))
		return status;
	/* A last NULL in the key stands for generated code. */
	key_size = (elf_count + mappings->has_generated_code) * sizeof(*elves);
	if (lookup_find(&catalog->image_index, elves, key_size, &index)) {
		*found = catalog->images.items[index];
		return 0;
	}
	image->hazards = catalog->hazards | hazards_of_files(elves, elf_count) |
			 (mappings->has_generated_code ? HAZARD_MOVES_STACKS : 0);
	image->habits = habits_of_files(elves, elf_count);
	status = plan_image(catalog, image, mappings) ?: ARRAY_ADD(&catalog->images, image);
	if (status)
		return status;
	*found = TAKE(image);
	return lookup_set(&catalog->image_index, elves, key_size, catalog->images.count - 1);
}

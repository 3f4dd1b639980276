/* Opens each file once, and knows which -r names it. */
#include "binaries/internal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/ulimits.h"
#include "binaries/frame_cache.h"
#include "binaries/identity.h"
#include "symbols/safe_open.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static bool is_path(const struct region_spec *spec)
{
	return spec->file && strchr(spec->file, '/');
}

/* A path that the tool cannot see may still be right in a target's own root, or come later. */
int binaries_check_path(const struct region_spec *spec, struct spec_state *state,
			struct error *error)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	struct elf_file *elf = nullptr;
	struct stat facts;
	int status, fd;

	state->has_begin = state->has_end = spec->kind == REGION_AUTO;
	state->may_be_loaded = spec->file && !is_path(spec);
	if (!is_path(spec) || spec->is_chosen || stat(spec->file, &facts))
		return 0;
	if (!S_ISREG(facts.st_mode))
		return error_set(error, -EINVAL, "%s is not a regular file", spec->file);
	fd = open(spec->file, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_system(error, -errno, "cannot open %s", spec->file);
	state->may_be_loaded = true;
	state->real_path = realpath(spec->file, nullptr);
	status = elf_file_open(fd, spec->file, root, &elf, error);
	if (!status)
		elf_file_close(elf);
	return status;
}

/* A path names what it leads to for the tool or inside the target's root, or once led to. */
static bool path_names_file(struct kernel *kernel, const char *path, struct spec_state *state,
			    const struct file *file, int root)
{
	AUTO_CLOSE int outside = open(path, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int inside = path[0] == '/' ? safe_open_in_root(root, path) : -1;

	state->may_be_loaded |= inside >= 0;
	return strcmp(file->path, path) == 0 ||
	       (state->real_path && strcmp(file->path, state->real_path) == 0) ||
	       identity_leads_to(kernel, outside, file->id) ||
	       identity_leads_to(kernel, inside, file->id);
}

int binaries_find_naming_specs(struct binaries *binaries, struct file *file, int root)
{
	for (size_t i = file->applies.count; i < binaries->request->regions.count; i++) {
		const struct region_spec *spec = &binaries->request->regions.items[i];
		bool applies = !spec->file;

		if (is_path(spec))
			applies = path_names_file(binaries->kernel, spec->file, &binaries->specs[i],
						  file, root);
		else if (spec->file)
			applies = region_spec_names_file(spec, file->path,
							 elf_file_facts(file->elf)->soname);
		if (ARRAY_ADD(&file->applies, applies))
			return -ENOMEM;
	}
	return 0;
}

bool binaries_spec_applies(const struct binaries *binaries, size_t index, const struct file *file)
{
	return file->elf && index < binaries->request->regions.count && file->applies.items[index];
}

void binaries_free_file(struct file *file)
{
	region_matches_free(&file->matches);
	if (file->code)
		code_file_close(file->code);
	if (file->elf)
		elf_file_close(file->elf);
	ARRAY_FREE(&file->applies);
	ARRAY_FREE(&file->regions);
	ARRAY_FREE(&file->region_ranges);
	ARRAY_FREE(&file->rivals);
	frame_cache_free(file);
	file_plan_free(&file->system_wide);
	free(file->path);
	free(file->problem);
	free(file);
}

/* Takes over `fd`, which may be an error. */
static int read_file(struct binaries *binaries, struct file *file, int fd, int root)
{
	struct error error = {};
	int status;

	if (fd == -EXDEV)
		status =
			error_set(&error, fd,
				  "overlayfs has copied %s up since the process mapped it, and the "
				  "lower layer is out of reach; restart the process",
				  file->path);
	else if (fd < 0)
		status = error_system(&error, fd, "cannot open %s", file->path);
	else
		status = elf_file_open(fd, file->path, root, &file->elf, &error);
	if (status) {
		file->elf = nullptr;
		if (status == -ENOMEM)
			return status;
		file->problem = strdup(error_text(&error, status));
		return file->problem ? 0 : -ENOMEM;
	}
	file_watch_start(&file->watch, elf_file_fd(file->elf));
	return code_file_open(file->elf, &file->code)
		       ?: binaries_find_naming_specs(binaries, file, root);
}

static void retire(struct binaries *binaries, struct file *file)
{
	if (file->is_retired)
		return;
	lookup_remove(&binaries->file_index, &file->id, sizeof(file->id));
	file->is_retired = true;
	binaries->has_retired |= file->watch.has_asked || is_system_wide(file);
}

bool binaries_retire_rewritten(struct binaries *binaries, bool may_have_writer)
{
	ARRAY_EACH(file, &binaries->files)
		if (may_have_writer && file_watch_has_writer(&(*file)->watch))
			retire(binaries, *file);
	if (!TAKE_OR(binaries->has_retired, false))
		return false;
	ARRAY_EACH(file, &binaries->files)
		if ((*file)->is_retired)
			(*file)->system_wide.file = nullptr;
	return true;
}

bool binaries_guard(struct file *file)
{
	return file_watch_guard(&file->watch);
}

void binaries_release_writers(struct binaries *binaries, bool only_retired)
{
	ARRAY_EACH(file, &binaries->files)
		if ((*file)->is_retired || !only_retired)
			file_watch_release(&(*file)->watch);
}

static bool is_current(struct binaries *binaries, struct file *file)
{
	if (file->elf && !file->is_retired && file_watch_has_changed(&file->watch))
		retire(binaries, file);
	return !file->is_retired;
}

static struct file *find_known(struct binaries *binaries, struct file_id id)
{
	size_t index;

	return lookup_find(&binaries->file_index, &id, sizeof(id), &index) &&
			       is_current(binaries, binaries->files.items[index])
		       ? binaries->files.items[index]
		       : nullptr;
}

/* Takes over `fd`, which may be an error. */
static int add_file(struct binaries *binaries, const struct mapping *mapping, int fd, int root,
		    struct file **added)
{
	AUTO_CLOSE int owned = fd;
	struct file *file = calloc(1, sizeof(*file));

	if (!file || ARRAY_ADD(&binaries->files, file)) {
		free(file);
		return -ENOMEM;
	}
	*added = file;
	file->id = mapping->id;
	file->serial = ++binaries->files_read;
	file->used_ns = clock_ns(CLOCK_MONOTONIC);
	file->path = strdup(mapping->path);
	if (!file->path)
		return -ENOMEM;
	return read_file(binaries, file, TAKE_FD(owned), root)
		       ?: lookup_set(&binaries->file_index, &file->id, sizeof(file->id),
				     binaries->files.count - 1);
}

int binaries_find_file(struct binaries *binaries, const struct mappings *mappings,
		       const struct mapping *mapping, struct file **found)
{
	AUTO_CLOSE int root = -1;
	int fd;

	*found = find_known(binaries, mapping->id);
	if (*found && ((*found)->elf || strcmp((*found)->path, mapping->path) == 0))
		return 0;
	/* Nothing holds a file that could not be read, so its ID may have gone to another. */
	if (*found)
		retire(binaries, *found);
	/* Whatever then failed to open, such as a debug file, would seem not to be there. */
	if (!ulimits_have_fds(SPARE_FDS)) {
		binaries->lacked_fds = true;
		return -EMFILE;
	}
	root = mappings_open_root(mappings);
	fd = root < 0 ? root : identity_open(binaries->kernel, mappings, mapping);
	if (fd == -ENOENT || fd == -ESRCH || fd == -ESTALE || fd == -EMFILE || fd == -ENFILE)
		return -EAGAIN;
	return add_file(binaries, mapping, fd, root, found);
}

int binaries_find_file_at(struct binaries *binaries, struct mapping *mapping)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int fd = root < 0 ? -1 : open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int status = fd < 0 ? -errno : areas_identify(binaries->kernel, fd, &mapping->id);
	struct file *file;

	if (status || find_known(binaries, mapping->id))
		return status;
	return add_file(binaries, mapping, TAKE_FD(fd), root, &file);
}

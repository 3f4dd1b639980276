#include "symbols/dwarf_units.h"

#include "base/cleanup.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf_code.h"
#include "symbols/dwarf_copy.h"
#include "symbols/elf_headers.h"
#include "symbols/safe_open.h"
#include "symbols/skeletons.h"
#include "symbols/split_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <string.h>

static constexpr uint64_t LARGEST_SPLIT_DWARF = UINT64_C(4) << 30;

static const char *const SECTIONS[DWARF_COPY_SECTIONS] = {
	".debug_info",	 ".debug_types",    ".debug_abbrev",	  ".debug_str",
	".debug_line",	 ".debug_line_str", ".debug_str_offsets", ".debug_addr",
	".debug_ranges", ".debug_rnglists", ".gnu_debugaltlink",
};

struct reading {
	struct elf_file *file, *dwarf_file;
	struct skeletons skeletons;
	struct split_file package, dwo;
	char dwo_path[PATH_MAX]; /* of `dwo`, which several skeletons in a row may name */
	bool has_sought_package, has_package;
	/* What is left of LARGEST_SPLIT_DWARF: for what stays in memory, and for reading .dwo
	 * files. */
	uint64_t room, dwo_room;
	size_t units, unread;
	struct error first_error;
};

/*
 * dwz moves what files have in common to one more file. Left alone, libdw would open it by the
 * path that the target chose, outside the target's root; so without it, the DWARF is not used.
 */
static int attach_shared(struct elf_file *file, const struct elf_file *dwarf_file,
			 struct error *error)
{
	struct elf_file *shared;
	const char *name;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(file->dwarf.own.handle, &name, &id);
	int status;

	if (size == 0)
		return 0;
	if (size < 0 || size > LONGEST_BUILD_ID)
		return error_set(error, -ENOEXEC, ".gnu_debugaltlink of %s is damaged",
				 dwarf_file->path);
	shared = debug_file_open_shared(dwarf_file, file->root_fd, name, id, size);
	if (!shared)
		return error_set(error, -ENOENT, "%.300s, which dwz split off, is missing", name);
	status = dwarf_copy_open(&file->dwarf.shared, shared, SECTIONS, error);
	if (!status && dwelf_dwarf_gnu_debugaltlink(file->dwarf.shared.handle, &name, &id) != 0)
		status = error_set(error, -ENOEXEC, "%s links to yet another file", shared->path);
	if (!status)
		dwarf_setalt(file->dwarf.own.handle, file->dwarf.shared.handle);
	elf_headers_close(shared);
	return status;
}

static void seek_package(struct reading *reading, struct error *error)
{
	const char *const beside[] = {reading->file->path, reading->dwarf_file->path};
	char path[PATH_MAX];
	int fd = -1;

	reading->has_sought_package = true;
	for (size_t i = 0; fd < 0 && i < LENGTH(beside); i++) {
		snprintf(path, sizeof(path), "%s.dwp", beside[i]);
		fd = safe_open_in_root(reading->file->root_fd, path);
	}
	reading->has_package =
		fd >= 0 && !split_file_read(&reading->package, fd, path, &reading->room, error);
}

/* Looks where the compiler wrote it, and then where it may have been moved along with the file. */
static int read_dwo(struct reading *reading, const char *directory, const char *name,
		    struct error *error)
{
	const char *own = reading->file->path;
	int length = (int)(basename(own) - own), fd = -1, status;
	char paths[3][PATH_MAX];
	size_t tried = 0;

	snprintf(paths[0], PATH_MAX, "%s%s%s", name[0] == '/' ? "" : directory,
		 name[0] == '/' ? "" : "/", name);
	if (strcmp(paths[0], reading->dwo_path) == 0)
		return 0;
	snprintf(paths[1], PATH_MAX, "%.*s%s", length, own, name);
	snprintf(paths[2], PATH_MAX, "%.*s%s", length, own, basename(name));
	while (fd < 0 && tried < LENGTH(paths))
		fd = safe_open_in_root(reading->file->root_fd, paths[tried++]);
	if (fd < 0 && error->text[0])
		return -ENOENT;
	if (fd < 0)
		return error_set(error, -ENOENT, "%.300s is missing, and no %.300s.dwp holds it",
				 paths[0], basename(own));
	split_file_free(&reading->dwo);
	status = split_file_read(&reading->dwo, fd, paths[tried - 1], &reading->dwo_room, error);
	snprintf(reading->dwo_path, PATH_MAX, "%s", status ? "" : paths[0]);
	return status;
}

/* Replaces `root`, a skeleton's, by that of its split unit. */
static int find_split(struct reading *reading, Dwarf_CU *unit, Dwarf_Die *root, struct error *error)
{
	const char *name = skeletons_name(&reading->skeletons, root);
	const char *directory = dwarf_code_string(root, DW_AT_comp_dir) ?: ".";
	AUTO_CLOSE int fd = -ENOENT;
	uint64_t id;
	int status;

	if (!name || dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr))
		return error_set(error, -ENOEXEC, "a split unit has no usable name");
	if (!reading->has_sought_package)
		seek_package(reading, error);
	if (reading->has_package)
		fd = split_file_extract(&reading->package, id, &reading->room);
	if (fd == -ENOENT)
		fd = read_dwo(reading, directory, name, error)
			     ?: split_file_extract(&reading->dwo, 0, &reading->room);
	status = fd < 0 ? fd : skeletons_join(&reading->skeletons, unit, fd, root);
	if (status == -EFBIG && !error->text[0])
		return error_set(error, status, "with %.300s it is past the limit of 4 GiB", name);
	if ((status == -ESTALE || status == -ENOEXEC) && !error->text[0])
		return error_set(error, status, "%.300s is damaged, or from another build", name);
	return status;
}

static void count_unread(struct reading *reading, const struct error *error, int status)
{
	if (!reading->unread++)
		error_set(&reading->first_error, status, "%s", error_text(error, status));
}

static void list_units(struct reading *reading)
{
	struct elf_file *file = reading->file;
	Dwarf_CU *unit = nullptr;
	Dwarf_Die root, skeleton;
	uint8_t type;
	int result;

	while (!(result = dwarf_get_units(file->dwarf.own.handle, unit, &unit, nullptr, &type,
					  &root, nullptr))) {
		struct error error;
		int status = 0;

		error.text[0] = '\0';
		if (type == DW_UT_type || type == DW_UT_partial)
			continue;
		reading->units++;
		skeleton = root;
		if (type == DW_UT_skeleton && (status = find_split(reading, unit, &root, &error))) {
			count_unread(reading, &error, status);
			/* The skeleton's line table is still of use to a profile. */
			root = skeleton;
		}
		if (type != DW_UT_skeleton && (type != DW_UT_compile || !root.addr))
			count_unread(reading, &error,
				     error_set(&error, -ENOEXEC, "a unit is of an unknown kind"));
		else if (ARRAY_ADD(&file->dwarf.roots.all, root))
			count_unread(reading, &error, -ENOMEM);
	}
	if (reading->unread > 1)
		debug_file_note_unread(file, "%s (%zu of %zu units are unread)",
				       reading->first_error.text, reading->unread, reading->units);
	else if (reading->unread)
		debug_file_note_unread(file, "%s", reading->first_error.text);
	else if (result < 0 || !unit)
		debug_file_note_unread(file, ".debug_info of %s is damaged",
				       reading->dwarf_file->path);
}

const struct dwarf_roots *dwarf_units(struct elf_file *file)
{
	struct reading reading = {.file = file,
				  .skeletons.fd = -1,
				  .room = LARGEST_SPLIT_DWARF,
				  .dwo_room = LARGEST_SPLIT_DWARF};
	struct error error = {};
	int status;

	if (TAKE_OR(file->dwarf.is_opened, true))
		return &file->dwarf.roots;
	debug_file_find(file);
	reading.dwarf_file = file->debug.file ?: file;
	if (!elf_has_own_dwarf(reading.dwarf_file))
		return &file->dwarf.roots;
	status = dwarf_copy_open(&file->dwarf.own, reading.dwarf_file, SECTIONS, &error)
			 ?: skeletons_redirect(&reading.skeletons, &file->dwarf.own, reading.dwarf_file->path, &error) ?: attach_shared(file, reading.dwarf_file, &error);
	if (status)
		debug_file_note_unread(file, "%s", error_text(&error, status));
	else
		list_units(&reading);
	skeletons_free(&reading.skeletons);
	split_file_free(&reading.package);
	split_file_free(&reading.dwo);
	return &file->dwarf.roots;
}

bool elf_file_has_dwarf(struct elf_file *file)
{
	return dwarf_units(file)->all.count || file->debug.unread;
}

const char *elf_file_unread_dwarf(struct elf_file *file)
{
	dwarf_units(file);
	return file->debug.unread;
}

void dwarf_units_free(struct elf_file *file)
{
	ARRAY_FREE(&file->dwarf.roots.all);
	dwarf_copy_free(&file->dwarf.own);
	dwarf_copy_free(&file->dwarf.shared);
}

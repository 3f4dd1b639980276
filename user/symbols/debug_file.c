#include "symbols/debug_file.h"

#include "base/cleanup.h"
#include "symbols/debug_sources.h"
#include "symbols/functions.h"
#include "symbols/section.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <zlib.h>

static constexpr uint64_t LARGEST_CHECKSUMMED = UINT64_C(4) << 30;

char *build_id_text(const uint8_t *id, size_t size, char text[2 * LONGEST_BUILD_ID + 1])
{
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", id[i]);
	return text;
}

/* What proves that a file is the one that was asked for. */
struct identity {
	const char *build_id; /* if NULL, `crc` decides */
	uint32_t crc;
	struct error *damage; /* optional: why a candidate could not be opened */
};

/* The CRC-32 of .gnu_debuglink. */
static bool has_crc(const struct elf_file *file, uint32_t wanted)
{
	uint8_t block[1 << 16];
	uLong crc = 0;
	ssize_t got;

	if (file->image.size > LARGEST_CHECKSUMMED)
		return false;
	for (uint64_t at = 0;
	     at < file->image.size && (got = pread(file->image.fd, block, sizeof(block), at)) > 0;
	     at += got)
		crc = crc32(crc, block, got);
	return crc == wanted;
}

bool debug_file_is_within(struct elf_file *file)
{
	struct section section;

	return section_find(file, ".debug_info", &section);
}

/* Takes over `fd`, which may be negative. */
static struct elf_file *accept_file(int fd, const char *path, const struct identity *identity)
{
	struct elf_file *file = nullptr;
	struct error ignored;
	GElf_Shdr strings;

	if (fd >= 0)
		elf_file_open_debug(fd, path, &file, identity->damage ?: &ignored);
	/* A debuglink may name the stripped file itself. dwz may share nothing but strings. */
	if (file &&
	    (debug_file_is_within(file) || !file->facts.is_stripped ||
	     elf_section_named(file, ".debug_str", &strings)) &&
	    (identity->build_id ? strcmp(file->build_id, identity->build_id) == 0
				: has_crc(file, identity->crc)))
		return file;
	elf_file_close(file);
	return nullptr;
}

__attribute__((format(printf, 3, 4))) static struct elf_file *
try_path(int root_fd, const struct identity *identity, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length < 0 || length >= (int)sizeof(path))
		return nullptr;
	return accept_file(debug_source_in_root(root_fd, path), path, identity);
}

static struct elf_file *try_build_id(int root_fd, const struct identity *identity)
{
	const char *id = identity->build_id;

	return id ? try_path(root_fd, identity, "/usr/lib/debug/.build-id/%.2s/%s.debug", id,
			     id + 2)
		  : nullptr;
}

static struct elf_file *try_server(const struct identity *identity)
{
	return identity->build_id ? accept_file(debug_source_from_server(identity->build_id),
						"debuginfod", identity)
				  : nullptr;
}

static int directory_length(const char *path)
{
	return basename(path) - path;
}

static struct elf_file *try_debuglink(struct elf_file *file, struct identity *identity)
{
	GElf_Shdr header;
	bool has_link =
		elf_section_named(file, ".gnu_debuglink", &header) && header.sh_size < PATH_MAX;
	const char *name = has_link ? dwelf_elf_gnu_debuglink(file->elf, &identity->crc) : nullptr;
	const char *path = file->path;
	int length = directory_length(path), root = file->root_fd;

	if (!name)
		return nullptr;
	return try_path(root, identity, "%.*s%s", length, path, name)	     ?:
	       try_path(root, identity, "%.*s.debug/%s", length, path, name) ?:
	       try_path(root, identity, "/usr/lib/debug/%.*s%s", length, path, name);
}

void debug_file_seek(struct elf_file *file)
{
	struct error damage = {};
	struct identity identity = {.build_id = file->facts.build_id, .damage = &damage};

	if (file->debug.is_sought)
		return;
	file->debug.is_sought = true;
	if (debug_file_is_within(file))
		return;
	file->debug.file = try_build_id(file->root_fd, &identity) ?:
			   try_debuglink(file, &identity)	  ?: try_server(&identity);
	if (file->debug.file && file->facts.is_stripped)
		functions_forget(file);
	if (!file->debug.file && damage.text[0])
		debug_file_note_unread(file, "%s", damage.text);
}

struct elf_file *debug_file_open_shared(const struct elf_file *holder, int root_fd,
					const char *name, const uint8_t *id, size_t id_size)
{
	char text[2 * LONGEST_BUILD_ID + 1];
	struct identity identity = {.build_id = build_id_text(id, id_size, text)};

	return try_build_id(root_fd, &identity) ?:
		 try_path(root_fd, &identity, "%.*s%s",
			  name[0] == '/' ? 0 : directory_length(holder->path), holder->path, name) ?:
		 try_server(&identity);
}

struct elf_file *debug_file_embedded(struct elf_file *file)
{
	struct error error = {};
	struct section section;
	int fd, status;

	if (TAKE_OR(file->embedded.is_sought, true) ||
	    !section_find(file, ".gnu_debugdata", &section))
		return file->embedded.file;
	fd = section_open_xz(&section, &error);
	status = fd < 0 ? fd : elf_file_open_debug(fd, section.name, &file->embedded.file, &error);
	if (status)
		file->embedded.unread = strdup(error_text(&error, status));
	return file->embedded.file;
}

void debug_file_note_unread(struct elf_file *file, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!file->debug.unread && vasprintf(&file->debug.unread, format, arguments) < 0)
		file->debug.unread = nullptr;
	va_end(arguments);
}

void debug_file_free(struct elf_file *file)
{
	elf_file_close(file->debug.file);
	elf_file_close(file->embedded.file);
	free(file->debug.unread);
	free(file->embedded.unread);
}

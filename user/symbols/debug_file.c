#include "symbols/debug_file.h"

#include "base/cleanup.h"
#include "symbols/debug_sources.h"
#include "symbols/functions.h"
#include "symbols/inline_index.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

/* libdw reads and inflates every section at once. */
static constexpr uint64_t LARGEST_DWARF = UINT64_C(4) << 30;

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
};

/* The CRC-32 of .gnu_debuglink. */
static bool has_crc(const struct elf_file *file, uint32_t wanted)
{
	uint32_t table[256], crc = UINT32_MAX;
	uint8_t block[1 << 16];
	ssize_t got;

	if (file->image.size > LARGEST_DWARF)
		return false;
	for (uint32_t i = 0; i < LENGTH(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = (table[i] >> 1) ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (uint64_t at = 0;
	     at < file->image.size && (got = pread(file->image.fd, block, sizeof(block), at)) > 0;
	     at += got)
		for (ssize_t i = 0; i < got; i++)
			crc = table[(crc ^ block[i]) & 0xff] ^ (crc >> 8);
	return ~crc == wanted;
}

bool debug_file_is_within(struct elf_file *file)
{
	GElf_Shdr header;

	return (elf_section_named(file, ".debug_info", &header) ||
		elf_section_named(file, ".zdebug_info", &header)) &&
	       header.sh_type != SHT_NOBITS;
}

/* Takes over `fd`, which may be negative. */
static struct elf_file *accept_file(int fd, const char *path, const struct identity *identity)
{
	struct elf_file *file = fd < 0 ? nullptr : elf_file_open_debug(fd, path);
	GElf_Shdr strings;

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
	struct identity identity = {.build_id = file->facts.build_id};

	if (file->debug.is_sought)
		return;
	file->debug.is_sought = true;
	if (debug_file_is_within(file))
		return;
	file->debug.file = try_build_id(file->root_fd, &identity) ?:
			   try_debuglink(file, &identity)	  ?: try_server(&identity);
	if (file->debug.file && file->facts.is_stripped)
		functions_forget(file);
}

static uint64_t inflated_size(struct elf_file *file, const char *name, const GElf_Shdr *header)
{
	/* Both kinds of compression state the size within the section's first 16 bytes. */
	const uint8_t *start = image_read(&file->image, header->sh_offset, 16);
	uint64_t size = 0;

	if (start && (header->sh_flags & SHF_COMPRESSED)) {
		memcpy(&size, start + offsetof(Elf64_Chdr, ch_size), sizeof(size));
	} else if (start && name[1] == 'z') {
		memcpy(&size, start + 4, sizeof(size));
		size = be64toh(size);
	}
	return size > header->sh_size ? size : header->sh_size;
}

/* libdw hands out strings without checking that they end within their section. */
static void terminate_strings(struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = nullptr; (section = elf_nextscn(file->elf, section));) {
		const char *name = elf_section_name(file, section, &header);
		bool has_strings = strstr(name, "debug_str") ? !strstr(name, "offsets")
							     : strstr(name, "debug_line_str") ||
								       strstr(name, "debug_info");
		Elf_Data *data = has_strings ? elf_getdata(section, nullptr) : nullptr;

		if (data && data->d_buf && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
}

static Dwarf *open_dwarf(struct elf_file *file)
{
	uint64_t room = LARGEST_DWARF;
	GElf_Shdr header;

	for (Elf_Scn *section = nullptr; (section = elf_nextscn(file->elf, section));) {
		const char *name = elf_section_name(file, section, &header);

		if (strstr(name, "debug") &&
		    __builtin_sub_overflow(room, inflated_size(file, name, &header), &room))
			return nullptr;
	}
	file->dwarf.handle = dwarf_begin_elf(file->elf, DWARF_C_READ, nullptr);
	if (file->dwarf.handle)
		terminate_strings(file);
	return file->dwarf.handle;
}

/*
 * dwz moves what files have in common to one more file. Left alone, libdw would open it by the
 * path that the target chose, outside the target's root; so without it, the DWARF is not used.
 */
static bool attach_shared(struct elf_file *holder, int root_fd)
{
	char text[2 * LONGEST_BUILD_ID + 1];
	struct identity identity = {};
	struct elf_file *shared;
	const char *name;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(holder->dwarf.handle, &name, &id);

	if (size == 0)
		return true;
	if (size < 0 || size > LONGEST_BUILD_ID)
		return false;
	identity.build_id = build_id_text(id, size, text);
	shared = try_build_id(root_fd, &identity) ?:
		 try_path(root_fd, &identity, "%.*s%s",
			  name[0] == '/' ? 0 : directory_length(holder->path), holder->path, name) ?:
		 try_server(&identity);
	holder->dwarf.shared = shared;
	if (!shared || !open_dwarf(shared) ||
	    dwelf_dwarf_gnu_debugaltlink(shared->dwarf.handle, &name, &id) != 0)
		return false;
	dwarf_setalt(holder->dwarf.handle, shared->dwarf.handle);
	return true;
}

Dwarf *debug_file_dwarf(struct elf_file *file)
{
	struct elf_file *holder;

	debug_file_seek(file);
	holder = file->debug.file ?: file;
	if (!holder->dwarf.is_opened) {
		holder->dwarf.is_opened = true;
		if (debug_file_is_within(holder) && open_dwarf(holder) &&
		    !attach_shared(holder, file->root_fd))
			dwarf_end(TAKE(holder->dwarf.handle));
	}
	return holder->dwarf.handle;
}

void debug_file_free(struct elf_file *file)
{
	inline_index_free(file->dwarf.inlines);
	dwarf_end(file->dwarf.handle);
	elf_file_close(file->dwarf.shared);
	elf_file_close(file->debug.file);
}

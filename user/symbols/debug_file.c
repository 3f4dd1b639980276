#include "symbols/debug_file.h"

#include "base/cleanup.h"
#include "symbols/elf_headers.h"
#include "symbols/functions.h"
#include "symbols/safe_open.h"
#include "symbols/section.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <zlib.h>

static constexpr uint64_t LARGEST_CHECKSUMMED = UINT64_C(4) << 30;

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

	if (file->cache.size > LARGEST_CHECKSUMMED)
		return false;
	for (uint64_t at = 0;
	     at < file->cache.size && (got = pread(file->cache.fd, block, sizeof(block), at)) > 0;
	     at += got)
		crc = crc32(crc, block, got);
	return crc == wanted;
}

bool elf_has_own_dwarf(struct elf_file *file)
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
		elf_headers_open_debug(fd, path, &file, identity->damage ?: &ignored);
	/* A debuglink may name the stripped file itself. dwz may share nothing but strings. */
	if (file &&
	    (elf_has_own_dwarf(file) || !file->facts.is_stripped ||
	     elf_section_named(file, ".debug_str", &strings)) &&
	    (identity->build_id ? strcmp(file->build_id, identity->build_id) == 0
				: has_crc(file, identity->crc)))
		return file;
	elf_headers_close(file);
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
	return accept_file(safe_open_in_root(root_fd, path), path, identity);
}

static struct elf_file *try_build_id(int root_fd, const struct identity *identity)
{
	const char *id = identity->build_id;

	return id ? try_path(root_fd, identity, "/usr/lib/debug/.build-id/%.2s/%s.debug", id,
			     id + 2)
		  : nullptr;
}

/*
 * From the servers in DEBUGINFOD_URLS. The library is loaded on demand, as libdw does it, since
 * it brings libcurl, which would slow every start.
 */
static int download(const char *build_id)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *library = urls && urls[0] ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : nullptr;
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : nullptr;
	int (*find)(void *client, const char *id, int id_size, char **path);
	void (*end)(void *client);
	void *client;
	int fd;

	if (!begin || !(find = dlsym(library, "debuginfod_find_debuginfo")) ||
	    !(end = dlsym(library, "debuginfod_end")) || !(client = begin()))
		return -1;
	fd = find(client, build_id, 0, nullptr); /* a size of 0 means that the ID is in hex */
	end(client);
	if (fd < 0)
		return -1;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

static struct elf_file *try_server(const struct identity *identity)
{
	return identity->build_id
		       ? accept_file(download(identity->build_id), "debuginfod", identity)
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

void debug_file_find(struct elf_file *file)
{
	struct error damage = {};
	struct identity identity = {.build_id = file->facts.build_id, .damage = &damage};

	if (file->debug.is_sought)
		return;
	file->debug.is_sought = true;
	if (elf_has_own_dwarf(file))
		return;
	file->debug.file = try_build_id(file->root_fd, &identity) ?:
			   try_debuglink(file, &identity)	  ?: try_server(&identity);
	if (file->debug.file && file->facts.is_stripped)
		functions_free_indexes(file);
	if (!file->debug.file && damage.text[0])
		debug_file_note_unread(file, "%s", damage.text);
}

struct elf_file *debug_file_open_shared(const struct elf_file *dwarf_file, int root_fd,
					const char *name, const uint8_t *id, size_t id_size)
{
	char text[2 * LONGEST_BUILD_ID + 1];
	struct identity identity = {.build_id = build_id_text(id, id_size, text)};

	return try_build_id(root_fd, &identity) ?:
		 try_path(root_fd, &identity, "%.*s%s",
			  name[0] == '/' ? 0 : directory_length(dwarf_file->path), dwarf_file->path, name) ?:
		 try_server(&identity);
}

void debug_file_note_unread(struct elf_file *file, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!file->debug.unread && vasprintf(&file->debug.unread, format, arguments) < 0)
		file->debug.unread = nullptr;
	va_end(arguments);
}

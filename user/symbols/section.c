#include "symbols/section.h"

#include "base/cleanup.h"

#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>

enum {
	COMPRESSED_BY_ZSTD = 2, /* ELFCOMPRESS_ZSTD, from glibc 2.37 on */
	GNU_HEADER_SIZE = 12,	/* "ZLIB" and a big-endian size */
	/* About the most that zlib can do. Real DWARF shrinks by less than 20. */
	HIGHEST_RATIO = 1000,
	XZ_MEMORY_LIMIT = 256 << 20,
	LARGEST_XZ = 1 << 30,
};

static constexpr uint64_t LARGEST_SECTION = UINT64_C(4) << 30;

static void take_header(struct section *section, uint64_t header_size, uint32_t compression,
			uint64_t size)
{
	section->offset += header_size;
	section->stored_size -= header_size;
	section->compression = compression ?: UINT32_MAX;
	section->size = size;
}

bool section_find(struct elf_file *file, const char *name, struct section *section)
{
	GElf_Shdr header, found = {};
	bool is_gnu = false;
	const uint8_t *start;
	Elf64_Chdr compressed;
	uint64_t size;

	/* In an object file, type units have sections of the same name, before the main one. */
	for (Elf_Scn *at = nullptr; (at = elf_nextscn(file->elf, at));) {
		const char *own = elf_section_name(file, at, &header);
		bool has_z = strncmp(own, ".z", 2) == 0 && strcmp(own + 2, name + 1) == 0;

		if ((has_z || strcmp(own, name) == 0) && header.sh_type != SHT_NOBITS) {
			found = header;
			is_gnu = has_z;
		}
	}
	*section = (struct section){name, file, found.sh_offset, found.sh_size, found.sh_size, 0};
	if (found.sh_flags & SHF_COMPRESSED && found.sh_size >= sizeof(compressed) &&
	    (start = file_cache_read(&file->cache, found.sh_offset, sizeof(compressed)))) {
		memcpy(&compressed, start, sizeof(compressed));
		take_header(section, sizeof(compressed), compressed.ch_type, compressed.ch_size);
	} else if (is_gnu && found.sh_size >= GNU_HEADER_SIZE &&
		   (start = file_cache_read(&file->cache, found.sh_offset, GNU_HEADER_SIZE))) {
		memcpy(&size, start + GNU_HEADER_SIZE - sizeof(size), sizeof(size));
		take_header(section, GNU_HEADER_SIZE, ELFCOMPRESS_ZLIB, be64toh(size));
	}
	return found.sh_size;
}

static int refuse(const struct section *section, struct error *error, const char *why)
{
	return error_set(error, -ENOEXEC, "%s of %s %s", section->name, section->file->path, why);
}

int section_check(const struct section *section, struct error *error)
{
	uint64_t file_size = section->file->cache.size;

	if (section->offset > file_size || section->stored_size > file_size - section->offset)
		return refuse(section, error, "is cut short");
	if (section->compression > COMPRESSED_BY_ZSTD)
		return refuse(section, error, "is compressed in an unknown way");
	if (MAX(section->size, section->stored_size) > LARGEST_SECTION ||
	    section->size / HIGHEST_RATIO > section->stored_size)
		return refuse(section, error,
			      "is past the limit of 4 GiB, or of 1,000 times its compressed size");
	return 0;
}

static int read_stored(const struct section *section, uint8_t *bytes, struct error *error)
{
	for (uint64_t done = 0; done < section->stored_size;) {
		ssize_t got = pread(section->file->cache.fd, bytes + done,
				    section->stored_size - done, (off_t)(section->offset + done));

		if (got <= 0)
			return refuse(section, error, "is cut short");
		done += got;
	}
	return 0;
}

int section_read(const struct section *section, void *bytes, struct error *error)
{
	AUTO_FREE uint8_t *stored = nullptr;
	uLongf size = section->size;
	int status;

	if (!section->compression)
		return read_stored(section, bytes, error);
	stored = malloc(section->stored_size + 1);
	status = stored ? read_stored(section, stored, error) : -ENOMEM;
	if (status)
		return status;
	if (section->compression == COMPRESSED_BY_ZSTD)
		size = ZSTD_decompress(bytes, size, stored, section->stored_size);
	else if (uncompress(bytes, &size, stored, section->stored_size) != Z_OK)
		return refuse(section, error, "is damaged");
	return size == section->size ? 0 : refuse(section, error, "is damaged");
}

int section_open_xz(const struct section *section, struct error *error)
{
	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	AUTO_CLOSE int fd = memfd_create("inflated", MFD_CLOEXEC);
	uint8_t block[1 << 16];
	lzma_ret result;

	if (fd < 0)
		return error_system(error, -errno, "cannot inflate %s", section->name);
	stream.next_in =
		file_cache_read(&section->file->cache, section->offset, section->stored_size);
	stream.avail_in = stream.next_in ? section->stored_size : 0;
	result = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
	while (result == LZMA_OK) {
		ssize_t size;

		stream.next_out = block;
		stream.avail_out = sizeof(block);
		result = lzma_code(&stream, LZMA_FINISH);
		if (stream.total_out > LARGEST_XZ ||
		    stream.total_out / HIGHEST_RATIO > section->stored_size)
			return refuse(
				section, error,
				"is past the limit of 1 GiB, or of 1,000 times its compressed size");
		size = stream.next_out - block;
		if (write(fd, block, size) != size)
			return error_set(error, -ENOSPC, "no room to inflate %s", section->name);
	}
	return result == LZMA_STREAM_END ? TAKE_FD(fd) : refuse(section, error, "is damaged");
}

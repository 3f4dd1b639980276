/* libdw reads packages only from 0.191 on, and only from beside a file that it opened itself. */
#include "symbols/split_file.h"

#include "base/cleanup.h"
#include "symbols/dwarf_copy.h"
#include "symbols/elf_headers.h"

#include <stdckdint.h>
#include <string.h>
#include <sys/mman.h>

enum {
	WORD = sizeof(uint32_t),
	MOST_COLUMNS = 16,
	UNIT_OVERHEAD = 16 << 10,  /* what libdw keeps for each file that it opens */
	STRING_OFFSETS_HEADER = 8, /* from DWARF 5 on */
};

static const struct {
	const char *name;
	uint32_t column; /* DW_SECT_* */
} SECTIONS[SPLIT_SECTIONS] = {
	[SPLIT_INFO] = {".debug_info.dwo", 1},
	[SPLIT_ABBREVIATIONS] = {".debug_abbrev.dwo", 3},
	[SPLIT_STRING_OFFSETS] = {".debug_str_offsets.dwo", 6},
	[SPLIT_RANGES] = {".debug_rnglists.dwo", 8},
	[SPLIT_STRINGS] = {".debug_str.dwo", 0},
	[SPLIT_INDEX] = {".debug_cu_index", 0},
};

/* After this come each slot's ID and row, the columns' kinds, and rows of offsets and of sizes. */
struct index_header {
	uint32_t version, columns, units, slots;
};

static uint32_t word_at(const uint8_t *bytes, uint64_t index)
{
	uint32_t word;

	memcpy(&word, bytes + index * WORD, WORD);
	return word;
}

static bool take(uint64_t *room, uint64_t size)
{
	uint64_t left;

	if (ckd_sub(&left, *room, size))
		return false;
	*room = left;
	return true;
}

static int read_index(struct split_file *file)
{
	const struct split_bytes *index = &file->sections[SPLIT_INDEX];
	const struct index_header *header = (const void *)index->bytes;
	const uint64_t *ids = (const void *)(header + 1);

	if (index->size < sizeof(*header) || (header->version != 2 && header->version != 5) ||
	    header->columns > MOST_COLUMNS ||
	    (index->size - sizeof(*header)) / WORD <
		    3ULL * header->slots + (1 + 2ULL * header->units) * header->columns)
		return -ENOEXEC;
	for (uint32_t slot = 0; slot < header->slots; slot++) {
		uint32_t row = word_at((const uint8_t *)(ids + header->slots), slot);

		if (row > header->units)
			return -ENOEXEC;
		if (row && lookup_set(&file->rows, &ids[slot], sizeof(*ids), row))
			return -ENOMEM;
	}
	return 0;
}

static int read_section(struct elf_file *elf, const char *name, struct split_bytes *into,
			uint64_t *room, struct error *error)
{
	struct section section;
	int status = section_find(elf, name, &section) ? section_check(&section, error) : 0;

	if (status)
		return status;
	if (!take(room, section.size))
		return error_set(error, -EFBIG, "with %s it is past the limit of 4 GiB", elf->path);
	*into = (struct split_bytes){calloc(section.size + 1, 1), section.size};
	return into->bytes ? section_read(&section, into->bytes, error) : -ENOMEM;
}

int split_file_read(struct split_file *file, int fd, const char *path, uint64_t *room,
		    struct error *error)
{
	struct elf_file *elf;
	int status = elf_headers_open_debug(fd, path, &elf, error);

	for (int i = 0; !status && i < SPLIT_SECTIONS; i++)
		status = read_section(elf, SECTIONS[i].name, &file->sections[i], room, error);
	if (!status)
		file->machine = elf->facts.machine;
	if (!status && file->sections[SPLIT_INDEX].size && (status = read_index(file)) == -ENOEXEC)
		error_set(error, status, "the index of %s is damaged", path);
	elf_headers_close(elf);
	return status;
}

/* Narrows each section of a package to the part that belongs to one unit. */
static int find_shares(const struct split_file *file, uint64_t id, struct split_bytes *shares)
{
	const struct index_header *header = (const void *)file->sections[SPLIT_INDEX].bytes;
	const uint8_t *table = (const uint8_t *)(header + 1) + 3ULL * header->slots * WORD;
	size_t row;

	if (!lookup_find(&file->rows, &id, sizeof(id), &row))
		return -ENOENT;
	for (int i = 0; i < SPLIT_STRINGS; i++) {
		const struct split_bytes *whole = &file->sections[i];

		shares[i].size = 0;
		for (uint32_t column = 0; whole->size && column < header->columns; column++) {
			uint64_t offset = word_at(table, row * header->columns + column);
			uint64_t size =
				word_at(table, (row + header->units) * header->columns + column);

			if (word_at(table, column) != SECTIONS[i].column)
				continue;
			if (offset + size > whole->size)
				return -ENOEXEC;
			shares[i] = (struct split_bytes){whole->bytes + offset, size};
		}
	}
	return 0;
}

/*
 * The units of a package share one string table, and to copy all of it for each unit would take
 * quadratic memory. Returns the size of this unit's strings. With `parts`, also copies them and
 * rewrites their offsets.
 */
static uint64_t gather_strings(const struct split_file *file, const struct split_bytes *offsets,
			       const struct dwarf_part *parts, uint64_t room)
{
	const struct split_bytes *strings = &file->sections[SPLIT_STRINGS];
	bool has_header = word_at(file->sections[SPLIT_INDEX].bytes, 0) >= 5;
	uint64_t size = 0;

	for (uint64_t i = has_header ? STRING_OFFSETS_HEADER / WORD : 0;
	     i < offsets->size / WORD && size <= room; i++) {
		uint32_t from = word_at(offsets->bytes, i), to = size;
		const char *text = from < strings->size ? (char *)strings->bytes + from : "";
		size_t length = strlen(text) + 1;

		if (parts) {
			memcpy(parts[SPLIT_STRINGS].bytes + size, text, length);
			memcpy(parts[SPLIT_STRING_OFFSETS].bytes + i * WORD, &to, WORD);
		}
		size += length;
	}
	return size;
}

int split_file_extract(const struct split_file *file, uint64_t id, uint64_t *room)
{
	CLEANUP(dwarf_copy_free) struct dwarf_copy copy = {};
	bool is_package = file->sections[SPLIT_INDEX].size;
	struct split_bytes shares[SPLIT_SECTIONS];
	struct dwarf_part parts[SPLIT_INDEX];
	AUTO_CLOSE int fd = -1;
	int status;

	memcpy(shares, file->sections, sizeof(shares));
	status = is_package ? find_shares(file, id, shares) : 0;
	if (status || !take(room, UNIT_OVERHEAD))
		return status ?: -EFBIG;
	if (is_package)
		shares[SPLIT_STRINGS].size =
			gather_strings(file, &shares[SPLIT_STRING_OFFSETS], nullptr, *room);
	for (int i = 0; i < SPLIT_INDEX; i++) {
		parts[i] = (struct dwarf_part){.name = SECTIONS[i].name, .size = shares[i].size};
		if (!take(room, shares[i].size)) {
			*room = 0;
			return -EFBIG;
		}
	}
	if (dwarf_copy_make(&copy, file->machine, parts, LENGTH(parts)))
		return -ENOMEM;
	for (int i = 0; i < (is_package ? SPLIT_STRINGS : SPLIT_INDEX); i++)
		memcpy(parts[i].bytes, shares[i].bytes, shares[i].size);
	if (is_package)
		gather_strings(file, &shares[SPLIT_STRING_OFFSETS], parts, UINT64_MAX);
	fd = memfd_create("dwo", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;
	return write(fd, copy.bytes, copy.size) == (ssize_t)copy.size ? TAKE_FD(fd) : -ENOSPC;
}

void split_file_free(struct split_file *file)
{
	for (int i = 0; i < SPLIT_SECTIONS; i++)
		free(file->sections[i].bytes);
	lookup_free(&file->rows);
	*file = (struct split_file){};
}

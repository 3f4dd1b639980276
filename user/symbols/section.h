/* The contents of sections that may be compressed: by zlib, in either format, by zstd or by xz. */
#pragma once

#include "symbols/elf_private.h"

struct section {
	const char *name;
	struct elf_file *file;
	uint64_t offset, stored_size; /* in the file, after any header */
	uint64_t size;		      /* when inflated */
	uint32_t compression;	      /* ELFCOMPRESS_*, or 0 */
};

/* Finds `name`, or its .zdebug form. False if the file has no such contents. */
bool section_find(struct elf_file *file, const char *name, struct section *section);

/* Refuses a section that is cut short, or would inflate past the limits. */
int section_check(const struct section *section, struct error *error);

/* Writes section->size bytes. The section must have passed section_check. */
int section_read(const struct section *section, void *bytes, struct error *error);

/* Inflates a section that holds an xz stream. Returns a descriptor of the result, or an errno. */
int section_open_xz(const struct section *section, struct error *error);

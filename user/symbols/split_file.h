/* A file of split DWARF: a .dwo with one unit, or a .dwp package with many. */
#pragma once

#include "symbols/section.h"

enum split_section {
	SPLIT_INFO,
	SPLIT_ABBREVIATIONS,
	SPLIT_STRING_OFFSETS,
	SPLIT_RANGES,
	SPLIT_STRINGS,
	SPLIT_INDEX, /* of a package */
	SPLIT_SECTIONS
};

struct split_file {
	enum machine machine;
	struct split_bytes {
		uint8_t *bytes;
		uint64_t size;
	} sections[SPLIT_SECTIONS];
	struct lookup rows; /* a unit's ID -> its row in the index */
};

/* Takes over `fd`. Both functions subtract the memory that they use from the allowance *room. */
int split_file_read(struct split_file *file, int fd, const char *path, uint64_t *room,
		    struct error *error);

/* Returns a descriptor of a plain .dwo with that unit, or an errno: -ENOENT if it is not there. */
int split_file_extract(const struct split_file *file, uint64_t id, uint64_t *room);
void split_file_free(struct split_file *file);

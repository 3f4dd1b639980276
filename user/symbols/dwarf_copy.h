/*
 * The DWARF that libdw is given: an ELF file built in memory from decompressed copies of the
 * sections. So libdw meets no compression, no file that changes under it, and no directory in which
 * it would look for other files.
 */
#pragma once

#include "symbols/section.h"

enum {
	DWARF_COPY_SECTIONS = 12,
	/* Zeros after each table of strings. libdw does not check that a string ends. */
	DWARF_COPY_SLACK = 32,
};

struct dwarf_part {
	const char *name;
	uint64_t size;
	uint8_t *bytes; /* set by dwarf_copy_make, for the caller to fill */
};

/* Lays out the file, with zeros in each part. */
int dwarf_copy_make(struct dwarf_copy *copy, enum machine machine, struct dwarf_part *parts,
		    size_t count);

/* Copies those of the named sections that `file` has, and opens them. `names` ends in NULL. */
int dwarf_copy_open(struct dwarf_copy *copy, struct elf_file *file, const char *const *names,
		    struct error *error);

/* These close and reopen libdw's handle. The bytes may be changed only in between. */
void dwarf_copy_end(struct dwarf_copy *copy);
int dwarf_copy_begin(struct dwarf_copy *copy, const char *path, struct error *error);

/* A section, with its slack; zeroed if the copy has none of that name. */
struct dwarf_part dwarf_copy_part(const struct dwarf_copy *copy, const char *name);
void dwarf_copy_free(struct dwarf_copy *copy);

/* Separate debug files and DWARF. Paths that a file names are resolved inside the target's root. */
#pragma once

#include "symbols/elf_private.h"

/* Whether the file carries DWARF itself. */
bool debug_file_is_within(struct elf_file *file);

/* Looks once for the debug file. If there is one, its symbols count as the file's from then on. */
void debug_file_seek(struct elf_file *file);

/* The DWARF of the file or of its debug file; NULL if there is none that can be read. */
Dwarf *debug_file_dwarf(struct elf_file *file);

void debug_file_free(struct elf_file *file);

/* Writes a build ID in hex, and returns `text`. */
char *build_id_text(const uint8_t *id, size_t size, char text[2 * LONGEST_BUILD_ID + 1]);

/* Separate debug files, found inside the target's root. */
#pragma once

#include "symbols/elf_private.h"

void debug_file_free(struct elf_file *file);

/* Writes a build ID in hex, and returns `text`. */
char *build_id_text(const uint8_t *id, size_t size, char text[2 * LONGEST_BUILD_ID + 1]);

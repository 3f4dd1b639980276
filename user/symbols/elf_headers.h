/* Checks an ELF file and reads its headers. That is all that a separate debug file needs. */
#pragma once

#include "symbols/elf_private.h"

/* As elf_file_open. With `is_debug`, the file only describes another: its segments are ignored. */
int elf_headers_open(int fd, const char *path, int root_fd, bool is_debug, struct elf_file **file,
		     struct error *error);
int elf_headers_open_debug(int fd, const char *path, struct elf_file **file, struct error *error);

/* Frees what opening has read. `file` may be NULL. */
void elf_headers_close(struct elf_file *file);

/* Writes a build ID in hex, and returns `text`. */
char *build_id_text(const uint8_t *id, size_t size, char text[2 * LONGEST_BUILD_ID + 1]);

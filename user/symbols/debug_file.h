/* Separate debug files. Paths that a file names are resolved inside the target's root. */
#pragma once

#include "symbols/elf_private.h"

/* Whether the file carries DWARF itself. */
bool elf_has_own_dwarf(struct elf_file *file);

/* Looks once for the debug file. If there is one, its symbols count as the file's from then on. */
void debug_file_find(struct elf_file *file);

/* The file that dwz split off from `dwarf_file`, by its name and build ID; or NULL. */
struct elf_file *debug_file_open_shared(const struct elf_file *dwarf_file, int root_fd,
					const char *name, const uint8_t *id, size_t id_size);

/* Keeps the first reason why some of the file's DWARF cannot be read. */
void debug_file_note_unread(struct elf_file *file, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

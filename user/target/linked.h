/* The files that a command will start with, as far as they can be told without running it. */
#pragma once

#include "symbols/elf_file.h"

/*
 * Whether `test` holds for the program that execvp would find, or for a library that it needs.
 * Libraries are sought in run paths, LD_LIBRARY_PATH and the usual folders.
 */
bool linked_files_any(const char *command, bool (*test)(struct elf_file *file, void *context),
		      void *context);

/* The path of a program in PATH, or of a library such as `libz` or `libz.so.1`; NULL if none. */
char *linked_find_file(const char *name);

/* Indexes of a file's functions, by address and by name. */
#pragma once

#include "symbols/elf_private.h"

/* Frees the indexes; the next look-up builds them again. */
void functions_free_indexes(struct elf_file *file);

/* The best known name of the IFUNC that has this resolver, or NULL. */
const char *functions_ifunc_name(struct elf_file *file, uint64_t resolver);

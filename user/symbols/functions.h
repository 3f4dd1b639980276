/* Indexes of a file's functions, by address and by name. */
#pragma once

#include "symbols/elf_private.h"

/* Drops the indexes; the next question builds them anew. */
void functions_forget(struct elf_file *file);

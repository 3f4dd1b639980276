/* Go's own table of functions (pclntab), which stripping leaves in place. Go 1.18 and later. */
#pragma once

#include "symbols/elf_private.h"

/* Fills in file->go.functions. */
void go_table_read(struct elf_file *file);

/* Whether a Go function starts at `address`. */
bool go_table_covers(struct elf_file *file, uint64_t address);

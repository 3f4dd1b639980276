/* Go's own table of functions (pclntab), which stripping leaves in place. Go 1.16 and later. */
#pragma once

#include "symbols/elf_private.h"

/* Fills in file->go.functions. */
void go_table_read(struct elf_file *file);

/* Whether `address` is in the code that the table describes. */
bool go_table_covers(struct elf_file *file, uint64_t address);

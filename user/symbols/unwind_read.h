/* What a file's own tables say of its frames: .eh_frame, .debug_frame and Go's. */
#pragma once

#include "symbols/unwind_table.h"

/*
 * Gives ascending rows for all of the file's code. They are `is_undescribed` where a table is
 * missing or damaged. Returns 0 or -ENOMEM.
 */
int unwind_table_read(struct elf_file *file, struct unwind_table *table);

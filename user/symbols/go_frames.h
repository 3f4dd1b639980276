/* Unwind rules from Go's own table of frame sizes, which stripping leaves in place. */
#pragma once

#include "symbols/unwind_table.h"

/* Appends rows, unsorted. Returns 0 or -ENOMEM. */
int go_frames_add(struct elf_file *file, struct unwind_table *table);

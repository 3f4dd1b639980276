/* Function bounds from unwind tables, which stripping leaves in place. */
#pragma once

#include "symbols/elf_private.h"

/* Appends the range of each frame description, unsorted. */
void eh_frame_list(struct elf_file *file, struct range_index *index);

/* Function bounds from unwind tables, which stripping leaves in place. */
#pragma once

#include "symbols/elf_private.h"

/* Appends the range of each frame description, unsorted. */
void eh_frame_list(struct elf_file *file, struct range_index *index);

/* The same for the contents of .debug_frame. */
void debug_frame_list(struct elf_file *file, Elf_Data *data, struct range_index *index);

/* Whether the table shows a frame on the stack at `address`, which no function's entry has. */
bool eh_frame_is_mid_call(struct elf_file *file, uint64_t address);

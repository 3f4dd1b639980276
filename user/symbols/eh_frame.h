/* The frame description entries (FDEs) of unwind tables, which stripping leaves in place. */
#pragma once

#include "base/array.h"
#include "symbols/elf_file.h"

struct frame_entry {
	struct code_range range;
	uint64_t exception_table; /* the address of its LSDA, or 0 */
};

struct frame_entries {
	ARRAY(struct frame_entry) all; /* unsorted */
	bool is_damaged;	       /* some entries could not be read */
};

/* Both append, and return 0 or -ENOMEM. The first gives -ENOENT if there is no table. */
int eh_frame_list(struct elf_file *file, struct frame_entries *entries);
int debug_frame_list(struct elf_file *file, const uint8_t *bytes, uint64_t size,
		     struct frame_entries *entries);
void frame_entries_free(struct frame_entries *entries);

/* Whether the table shows a frame on the stack at `address`, which no function's entry has. */
bool eh_frame_is_mid_call(struct elf_file *file, uint64_t address);

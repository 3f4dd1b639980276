/* The rows of the functions that DWARF's call frame information describes. */
#pragma once

#include "symbols/eh_frame.h"
#include "symbols/elf_private.h"
#include "symbols/unwind_table.h"

enum {
	FRAME_THREADS_MOST = 4
};

/* libdw is not thread-safe, so each thread reads the same information through its own handle. */
struct frame_handles {
	Dwarf_CFI *all[FRAME_THREADS_MOST];
	size_t count;
};

/* How many handles are worth opening for so many functions. */
size_t frame_rows_thread_count(size_t function_count);

/*
 * Adds the functions that the table, which stays sorted, does not have yet. What cannot be read is
 * left out, and sets `is_damaged`. Returns 0 or -ENOMEM.
 */
int frame_rows_add(const struct elf_file *file, const struct frame_handles *handles,
		   struct frame_entries *functions, struct unwind_table *table);

/* Every function symbol of a file, from all of its tables. One may come up more than once. */
#pragma once

#include "symbols/elf_private.h"

enum {
	LONGEST_SYMBOL = 16384 /* longer names are passed over */
};

/* Start with only `file` set. The separate debug file takes part once it has been opened. */
struct symbol_walk {
	struct elf_file *file;
	bool own_only; /* leave out the debug file all the same */
	unsigned table;
	size_t next;
};

bool symbol_walk_next(struct symbol_walk *walk, struct symbol *symbol);

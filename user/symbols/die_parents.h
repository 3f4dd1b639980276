/* What encloses a function in DWARF. libdw would search the whole unit for each function. */
#pragma once

#include "base/array.h"
#include "base/lookup.h"

#include <elfutils/libdw.h>

enum {
	DIE_DEPTH_LIMIT = 256
};

/* A zeroed one is empty. */
struct die_parents {
	ARRAY(Dwarf_Die) all;
	struct lookup by_child; /* a DIE's address -> index in all */
};

/*
 * The DIE that holds a function, or holds a DIE with children. NULL for a unit's root, and for what
 * is damaged or too deep. It is valid until a call for another unit. Each unit is walked once.
 */
const Dwarf_Die *die_parents_find(struct die_parents *parents, Dwarf_Die die);
void die_parents_free(struct die_parents *parents);

/* Keeps a call that passes through two bodies of one name from counting twice. */
#pragma once

#include "symbols/bodies.h"

/*
 * Drops Go's ABI wrappers and the constructor and destructor variants that call another, gives an
 * old symbol version that calls the current one a row of its own, and sorts the bodies by row.
 */
int wrappers_separate(struct elf_file *file, struct bodies *bodies);

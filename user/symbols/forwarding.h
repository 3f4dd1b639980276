/* Wrappers that pass a call on to another body of the same name. */
#pragma once

#include "base/lookup.h"
#include "symbols/elf_file.h"

/*
 * Whether the function calls or jumps to another whose address `targets` maps to `least` or more,
 * directly or through the PLT or GOT.
 */
bool forwards_to_any(struct elf_file *file, struct code_range function,
		     const struct lookup *targets, size_t least);

/* What DWARF says of a function's parameters. */
#pragma once

#include "symbols/elf_file.h"

struct parameter {
	signed char size; /* bytes; negative if it is signed, and 0 if its type is not known */
	bool is_slice;	  /* Rust's &str: a pointer and a length */
	bool is_absent, follows_result; /* a pointer for the result takes the first register */
	bool is_moved; /* the compiler gave the function a calling convention of its own */
};

/*
 * Describes the function's integer or pointer parameter `index`, where floating-point ones do not
 * count. Its type is not known if a structure comes before it. Returns 0 or -ENOMEM.
 */
int parameter_find(struct elf_file *file, uint64_t function, int index,
		   struct parameter *parameter);

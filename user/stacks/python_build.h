/* Tells whether a file is CPython, and where that build keeps what a stack walk reads. */
#pragma once

#include "bpf/python_shared.h"
#include "symbols/elf_file.h"

/*
 * Returns 0, -ENOENT for a file that is no interpreter, or -ENOTSUP with the reason why its frames
 * cannot be read.
 */
int python_build_read(struct elf_file *file, struct python_layout *layout, struct error *error);

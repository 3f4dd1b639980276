/* Why a file may hide regions, worded to follow its name; or NULL. The file owns the text. */
#pragma once

#include "symbols/elf_file.h"

const char *obstacle_to_functions(struct elf_file *file);
const char *obstacle_to_lines(struct elf_file *file);

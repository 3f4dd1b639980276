/* .gnu_debugdata: a compressed ELF file of symbols, as Fedora and RHEL put in their programs. */
#pragma once

#include "symbols/elf_private.h"

/* Inflates it once; `file` owns the result. NULL if there is none, or it cannot be read. */
struct elf_file *mini_debuginfo_open(struct elf_file *file);

/* A rule for all of a file's code: from its tables, and else from its instructions. */
#pragma once

#include "symbols/unwind_table.h"

/* Gives ascending rows. Returns 0 or -ENOMEM. */
int unwind_rules_make(struct elf_file *file, struct unwind_table *table);

/* Whether a call ends just before `address`, as it does before any true return address. */
bool unwind_follows_call(struct elf_file *file, uint64_t address);

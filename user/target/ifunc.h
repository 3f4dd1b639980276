/* Which implementation of an IFUNC a process runs. No code of the process is ever run. */
#pragma once

#include "symbols/region_match.h"
#include "target/mappings.h"

/*
 * `files` has each mapping's file, or NULL. Borrows both until ifunc_close(), and reads nothing
 * until asked. Returns 0 or -ENOMEM.
 */
int ifunc_open(const struct mappings *mappings, struct elf_file *const *files,
	       struct ifunc_resolver *resolver);
void ifunc_close(struct ifunc_resolver *resolver);

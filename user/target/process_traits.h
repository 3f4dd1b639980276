/* What a process may do next, judged by the files that it maps, its executable first. */
#pragma once

#include "symbols/elf_file.h"
#include "target/mappings.h"

enum process_trait {
	PROCESS_FORKS = 1 << 0,
	PROCESS_LOADS_CODE = 1 << 1,	 /* runs code from other files, by exec or dlopen */
	PROCESS_USES_PTRACE = 1 << 2,	 /* uses ptrace, as debuggers and LeakSanitizer do */
	PROCESS_HAS_COROUTINES = 1 << 3, /* has coroutines, by a library that is known */
};

unsigned process_traits_of_files(struct elf_file *const *files, size_t count);

/* Whether every library that one of the files needs is mapped, so that the loader is done. */
bool needed_libraries_are_mapped(struct elf_file *const *files, size_t count,
				 const struct mappings *mappings);

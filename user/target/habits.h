/* What a process may do next, judged by the files that it maps, its executable first. */
#pragma once

#include "symbols/elf_file.h"
#include "target/mappings.h"

enum habit {
	HABIT_FORKS = 1 << 0,
	HABIT_LOADS = 1 << 1,  /* runs code from other files, by exec or dlopen */
	HABIT_TRACES = 1 << 2, /* uses ptrace, as debuggers and LeakSanitizer do */
	HABIT_YIELDS = 1 << 3, /* has coroutines, by a library that is known */
};

unsigned habits_of_files(struct elf_file *const *files, size_t count);

/* Whether every library that one of the files needs is mapped, so that the loader is done. */
bool files_are_complete(struct elf_file *const *files, size_t count,
			const struct mappings *mappings);

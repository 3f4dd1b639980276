#include "target/process_traits.h"

#include "base/array.h"

#include <string.h>

enum {
	SPAWNS = PROCESS_FORKS | PROCESS_LOADS_CODE
};

/* A process may have these traits if one of its files uses the symbol. */
static const struct {
	const char *symbol;
	unsigned traits;
} SIGNS[] = {
	{"fork", PROCESS_FORKS},
	{"_Fork", PROCESS_FORKS},
	{"vfork", PROCESS_FORKS},
	{"clone", PROCESS_FORKS},
	{"daemon", PROCESS_FORKS},
	{"forkpty", PROCESS_FORKS},
	{"posix_spawn", SPAWNS},
	{"posix_spawnp", SPAWNS},
	{"system", SPAWNS},
	{"popen", SPAWNS},
	{"wordexp", SPAWNS},
	{"execl", PROCESS_LOADS_CODE},
	{"execle", PROCESS_LOADS_CODE},
	{"execlp", PROCESS_LOADS_CODE},
	{"execv", PROCESS_LOADS_CODE},
	{"execve", PROCESS_LOADS_CODE},
	{"execveat", PROCESS_LOADS_CODE},
	{"execvp", PROCESS_LOADS_CODE},
	{"execvpe", PROCESS_LOADS_CODE},
	{"fexecve", PROCESS_LOADS_CODE},
	{"dlopen", PROCESS_LOADS_CODE},
	{"dlmopen", PROCESS_LOADS_CODE},
	{"getpwnam", PROCESS_LOADS_CODE},
	{"getpwuid", PROCESS_LOADS_CODE},
	{"getaddrinfo", PROCESS_LOADS_CODE},
	{"iconv_open", PROCESS_LOADS_CODE},
	{"ptrace", PROCESS_USES_PTRACE},
	{"__asan_init", PROCESS_USES_PTRACE},
	{"__lsan_init", PROCESS_USES_PTRACE},
	{"swapcontext", PROCESS_HAS_COROUTINES},
	{"jump_fcontext", PROCESS_HAS_COROUTINES},
	{"co_switch", PROCESS_HAS_COROUTINES},
	{"coro_transfer", PROCESS_HAS_COROUTINES},
	{"rb_fiber_resume", PROCESS_HAS_COROUTINES},
	{"syscall.forkExec", SPAWNS},
	{"syscall.Exec", PROCESS_LOADS_CODE},
};

unsigned process_traits_of_files(struct elf_file *const *files, size_t count)
{
	unsigned traits = 0;

	for (size_t i = 0; i < count; i++) {
		const struct elf_facts *facts = elf_file_facts(files[i]);

		/* Without symbols, a program that needs no library could do anything. */
		if (i == 0 && (facts->is_static || facts->is_go) && facts->is_stripped)
			traits |= SPAWNS;
		/* The loader, run as a program, loads whatever it is told to. */
		if (i == 0 && !facts->is_program)
			traits |= SPAWNS;
		for (size_t sign = 0; sign < LENGTH(SIGNS); sign++)
			if (elf_file_imports(files[i], SIGNS[sign].symbol) ||
			    (i == 0 && elf_file_defines(files[i], SIGNS[sign].symbol)))
				traits |= SIGNS[sign].traits;
	}
	return traits;
}

static bool is_named(const char *path, const char *needed)
{
	const char *wanted = basename(needed);

	return strncmp(basename(path), wanted, strlen(wanted)) == 0;
}

static bool is_mapped(const char *needed, struct elf_file *const *files, size_t count,
		      const struct mappings *mappings)
{
	for (size_t i = 0; i < count; i++) {
		const struct elf_facts *facts = elf_file_facts(files[i]);

		if ((facts->soname && strcmp(facts->soname, needed) == 0) ||
		    is_named(facts->path, needed))
			return true;
	}
	/* It may have no code, as ICU's data has not, or be unreadable. */
	ARRAY_EACH(data, &mappings->data)
		if (is_named(data->path, needed))
			return true;
	return false;
}

bool needed_libraries_are_mapped(struct elf_file *const *files, size_t count,
				 const struct mappings *mappings)
{
	for (size_t i = 0; i < count; i++) {
		const struct elf_facts *facts = elf_file_facts(files[i]);

		for (size_t need = 0; need < facts->needed_count; need++)
			if (!is_mapped(facts->needed[need], files, count, mappings))
				return false;
	}
	return true;
}

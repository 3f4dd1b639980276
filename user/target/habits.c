#include "target/habits.h"

#include "base/array.h"

#include <string.h>

enum {
	SPAWNS = HABIT_FORKS | HABIT_LOADS
};

static const struct {
	const char *symbol;
	unsigned habits;
} SIGNS[] = {
	{"fork", HABIT_FORKS},
	{"_Fork", HABIT_FORKS},
	{"vfork", HABIT_FORKS},
	{"clone", HABIT_FORKS},
	{"daemon", HABIT_FORKS},
	{"forkpty", HABIT_FORKS},
	{"posix_spawn", SPAWNS},
	{"posix_spawnp", SPAWNS},
	{"system", SPAWNS},
	{"popen", SPAWNS},
	{"wordexp", SPAWNS},
	{"execl", HABIT_LOADS},
	{"execle", HABIT_LOADS},
	{"execlp", HABIT_LOADS},
	{"execv", HABIT_LOADS},
	{"execve", HABIT_LOADS},
	{"execveat", HABIT_LOADS},
	{"execvp", HABIT_LOADS},
	{"execvpe", HABIT_LOADS},
	{"fexecve", HABIT_LOADS},
	{"dlopen", HABIT_LOADS},
	{"dlmopen", HABIT_LOADS},
	{"getpwnam", HABIT_LOADS},
	{"getpwuid", HABIT_LOADS},
	{"getaddrinfo", HABIT_LOADS},
	{"iconv_open", HABIT_LOADS},
	{"ptrace", HABIT_TRACES},
	{"__asan_init", HABIT_TRACES},
	{"__lsan_init", HABIT_TRACES},
	{"swapcontext", HABIT_YIELDS},
	{"jump_fcontext", HABIT_YIELDS},
	{"co_switch", HABIT_YIELDS},
	{"coro_transfer", HABIT_YIELDS},
	{"rb_fiber_resume", HABIT_YIELDS},
	{"syscall.forkExec", SPAWNS},
	{"syscall.Exec", HABIT_LOADS},
};

unsigned habits_of_files(struct elf_file *const *files, size_t count)
{
	unsigned habits = 0;

	for (size_t i = 0; i < count; i++) {
		const struct elf_facts *facts = elf_file_facts(files[i]);

		/* Without symbols, a program that needs no library could do anything. */
		if (i == 0 && (facts->is_static || facts->is_go) && facts->is_stripped)
			habits |= SPAWNS;
		/* The loader, run as a program, loads whatever it is told to. */
		if (i == 0 && !facts->is_program)
			habits |= SPAWNS;
		for (size_t sign = 0; sign < LENGTH(SIGNS); sign++)
			if (elf_file_imports(files[i], SIGNS[sign].symbol) ||
			    (i == 0 && elf_file_defines(files[i], SIGNS[sign].symbol)))
				habits |= SIGNS[sign].habits;
	}
	return habits;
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

bool files_are_complete(struct elf_file *const *files, size_t count,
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

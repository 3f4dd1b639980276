#include "symbols.h"

#include "target/ifunc.h"

#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

struct outcome {
	uint64_t address; /* 0 if it was refused */
	bool is_shared;
};

static struct outcome resolve_in(pid_t pid, const char *path, char *name)
{
	struct region_spec spec = {.kind = REGION_FUNCTION, .begin = name};
	struct elf_file *file = open_as(path, path, "/proc/self");
	struct region_matches matches = {};
	const struct region_match *match;
	struct ifunc_resolver resolver;
	struct mappings mappings;
	struct elf_file *files[64];
	struct outcome outcome;
	char real[PATH_MAX];

	assert_int_equal(mappings_read(pid, &mappings), 0);
	assert_true(realpath(path, real) && mappings.files.count <= LENGTH(files));
	for (size_t i = 0; i < mappings.files.count; i++) {
		const char *mapped = mappings.files.items[i].path;

		files[i] = strcmp(mapped, real) ? open_as(mapped, mapped, "/proc/self") : file;
	}
	assert_int_equal(ifunc_open(&mappings, files, &resolver), 0);
	assert_int_equal(region_match_find(file, &spec, &resolver, &matches), 0);
	match = matches.all.items;
	assert_string_equal(match->name, name);
	assert_int_equal(match->begins.count, 1);
	outcome = (struct outcome){
		match->begins.items->is_resolver ? 0 : match->begins.items->address, match->extra};
	region_matches_free(&matches);
	ifunc_close(&resolver);
	for (size_t i = 0; i < mappings.files.count; i++)
		if (files[i] != file)
			elf_file_close(files[i]);
	mappings_free(&mappings);
	elf_file_close(file);
	return outcome;
}

/* The ELF address that this process's own loader gives a name, and the file that has it. */
static uint64_t bound_address(void *library, const char *name, const char **path)
{
	char *function = dlsym(library, name);
	Dl_info about;

	assert_true(dladdr(function, &about));
	*path = about.dli_fname;
	return function - (char *)about.dli_fbase;
}

static void the_implementation_is_read_from_the_process(void **state)
{
	void *library = dlopen(built_path("library.so"), RTLD_LAZY);
	const char *path;
	uint64_t expected = bound_address(library, "chosen", &path);
	int (*calls_chosen)(void) = dlsym(library, "calls_chosen");

	(void)state;
	assert_int_equal(resolve_in(getpid(), path, "chosen").address, 0);
	assert_int_equal(calls_chosen(), 40);
	assert_int_equal(resolve_in(getpid(), path, "chosen").address, expected);
	assert_true(resolve_in(getpid(), path, "chosen").is_shared);
	assert_int_equal(resolve_in(getpid(), path, "never_bound").address, 0);
	dlclose(library);
}

static void memcpy_is_what_the_process_calls(void **state)
{
	const char *path;
	uint64_t expected = bound_address(RTLD_DEFAULT, "memcpy", &path);

	(void)state;
	assert_int_equal(resolve_in(getpid(), path, "memcpy").address, expected);
}

static uint64_t resolve_before_loading(const char *path, char *variable)
{
	pid_t child = fork();
	uint64_t address;
	int status;

	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execle("/bin/true", "true", nullptr, (char *[]){variable, nullptr});
		_exit(1);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSTOPPED(status));
	address = resolve_in(child, path, "strlen").address;
	kill(child, SIGKILL);
	waitpid(child, nullptr, 0);
	return address;
}

static void a_new_process_chooses_as_the_tool_did_unless_tuned(void **state)
{
	/* Not RTLD_DEFAULT, where a sanitizer's strlen comes first. */
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	const char *path;
	uint64_t expected = bound_address(libc, "strlen", &path);

	(void)state;
	assert_int_equal(resolve_before_loading(path, "OTHER=1"), expected);
	assert_int_equal(resolve_before_loading(path, "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_implementation_is_read_from_the_process),
		cmocka_unit_test(memcpy_is_what_the_process_calls),
		cmocka_unit_test(a_new_process_chooses_as_the_tool_did_unless_tuned),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

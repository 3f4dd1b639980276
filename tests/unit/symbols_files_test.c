/* Damaged files, files that change, and the search for debug files. */
#include "symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *inside(const char *directory, const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return path;
}

static void bad_files_are_named(void **state)
{
	static const char *const CASES[][2] = {
		{": >bad", "bad is not an ELF file"},
		{"echo '#!/bin/sh' >bad", "bad is not an ELF file"},
		{"head -c 30 $GOOD >bad", "bad is cut short"},
		{"head -c -1 $GOOD >bad", "bad is cut short"},
		{"(printf '\\177ELF\\1'; tail -c +6 $GOOD) >bad", "not a 64-bit ELF file"},
		{"echo | gcc -c -x c -o bad -", "neither an executable nor a shared library"},
		{"cp $GOOD bad; truncate -s 65G bad", "past the limits"},
		{"rm bad; mkdir bad", "not a regular file"},
	};
	struct elf_file *file;
	struct error error;

	for (size_t i = 0; i < LENGTH(CASES); i++) {
		shell("cd %s; GOOD=%s; %s", (char *)*state, built_path("c"), CASES[i][0]);
		assert_int_not_equal(elf_file_open(open(inside(*state, "bad"), O_RDONLY), "bad", -1,
						   &file, &error),
				     0);
		if (!strstr(error.text, CASES[i][1]))
			fail_msg("%s", error.text);
	}
}

static void a_file_may_be_emptied_while_open(void **state)
{
	struct function_bounds bounds = {};
	struct elf_file *file;
	const uint8_t *bytes;
	uint8_t first;

	shell("cp %s %s/go", built_path("go"), (char *)*state);
	file = open_as(inside(*state, "go"), "/go", *state);
	assert_true(elf_file_function_named(file, "main.main", &bounds));
	bytes = elf_file_bytes(file, bounds.range.address, bounds.range.size);
	first = bytes[0];
	assert_int_equal(truncate(inside(*state, "go"), 0), 0);
	assert_int_equal(bytes[0], first);
	assert_null(elf_file_bytes(file, bounds.range.address - 0x20000, 16));
	assert_rows(file, "names.go:19..19", "");
	elf_file_close(file);
}

static void assert_library_facts(struct elf_file *file)
{
	struct function_bounds bounds = {}, inner = {};
	size_t count, found = 0;
	const struct elf_slot *slots = elf_file_slots(file, &count);

	assert_string_equal(elf_file_facts(file)->soname, "libsample.so.1");
	assert_false(elf_file_facts(file)->is_program);
	assert_true(elf_file_imports(file, "__cxa_finalize"));
	assert_false(elf_file_imports(file, "both"));
	assert_true(elf_file_exports(file, "both"));
	assert_false(elf_file_exports(file, "internal"));
	assert_false(elf_file_function_named(file, "chosen", &bounds));
	assert_true(elf_file_function_named(file, "calls_chosen", &bounds));
	assert_true(
		elf_file_function_at(file, bounds.range.address + bounds.range.size - 1, &inner));
	assert_int_equal(inner.range.address, bounds.range.address);
	for (size_t i = 0; i < count; i++)
		found += strcmp(elf_file_symbol_of_slot(file, slots[i].address) ?: "", "chosen") ==
			 0;
	assert_int_equal(found, 1);
	elf_file_close(file);
}

static void section_headers_are_not_needed(void **state)
{
	const char *path = inside(*state, "bare");

	assert_library_facts(built_open("library.so"));
	/* Zeroes e_shoff, then e_shnum and e_shstrndx. */
	shell("cp %s %s && for at in 40 44 60; do "
	      "dd if=/dev/zero of=%s bs=1 seek=$at count=4 conv=notrunc status=none; done",
	      built_path("library.so"), path, path);
	assert_library_facts(open_as(path, "/bare", *state));
}

/* Runs `setup` in an empty root, with $DEBUG the debug file and $ID the build ID. */
static bool finds_debug_file(const char *scratch, const char *name, const char *setup)
{
	char stripped[PATH_MAX], variable[64], root[PATH_MAX];
	struct region_matches matches;
	struct elf_file *file;
	bool is_found;

	snprintf(variable, sizeof(variable), "%s-stripped", name);
	snprintf(stripped, sizeof(stripped), "%s", built_path(variable));
	snprintf(root, sizeof(root), "%s/root", scratch);
	shell("rm -rf %s; mkdir -p %s/opt", root, root);
	file = open_as(stripped, "/opt/app", root);
	shell("cd %s; DEBUG=%s/%s.debug ID=%s; put() { mkdir -p $(dirname $2); cp $1 $2; }; %s",
	      root, built_path("debug"), name, elf_file_facts(file)->build_id ?: "", setup);
	matches = matches_of(file, "first.c:67..69");
	is_found = matches.all.count;
	region_matches_free(&matches);
	assert_rows(file, "twin", is_found ? "twin\n" : "");
	assert_int_equal(!region_match_obstacle(file, REGION_FUNCTION), is_found);
	elf_file_close(file);
	return is_found;
}

static void debug_files_are_found_in_the_root(void **state)
{
	assert_false(finds_debug_file(*state, "c", ":"));
	assert_true(finds_debug_file(
		*state, "c",
		"put $DEBUG usr/lib/debug/.build-id/$(echo $ID | sed 's|..|&/|').debug"));
	assert_true(finds_debug_file(*state, "c", "put $DEBUG opt/c.debug"));
	assert_true(finds_debug_file(*state, "c", "put $DEBUG opt/.debug/c.debug"));
	assert_true(finds_debug_file(*state, "c", "put $DEBUG usr/lib/debug/opt/c.debug"));
	assert_true(finds_debug_file(*state, "c", "put $DEBUG real; ln -s /real opt/c.debug"));
	assert_true(finds_debug_file(*state, "c-crc", "put $DEBUG opt/c-crc.debug"));
}

static void wrong_debug_files_are_passed_over(void **state)
{
	assert_false(finds_debug_file(*state, "c", "ln -s $DEBUG opt/c.debug"));
	assert_false(
		finds_debug_file(*state, "c", "put $DEBUG ../out; ln -s ../../out opt/c.debug"));
	assert_false(finds_debug_file(*state, "c", "mkfifo opt/c.debug"));
	assert_false(
		finds_debug_file(*state, "c", "put $(dirname $DEBUG)/c-crc.debug opt/c.debug"));
	assert_false(finds_debug_file(*state, "c-crc", "(cat $DEBUG; echo) >opt/c-crc.debug"));
}

static void shared_dwarf_is_not_read_from_outside_the_root(void **state)
{
	struct elf_file *file = open_as(built_path("c-dwz"), "/app", *state);

	assert_rows(file, "only_inlined", "");
	assert_non_null(region_match_obstacle(file, REGION_LINES));
	elf_file_close(file);
}

static void debuginfod_is_asked_only_when_configured(void **state)
{
	const char *serve = "put $DEBUG ../server/buildid/$ID/debuginfo";
	char url[PATH_MAX];

	if (!dlopen("libdebuginfod.so.1", RTLD_LAZY)) {
		print_message("# libdebuginfod is not installed\n");
		skip();
	}
	setenv("DEBUGINFOD_CACHE_PATH", inside(*state, "cache"), true);
	assert_false(finds_debug_file(*state, "c", serve));
	snprintf(url, sizeof(url), "file://%s/server", (char *)*state);
	setenv("DEBUGINFOD_URLS", url, true);
	assert_true(finds_debug_file(*state, "c", serve));
	unsetenv("DEBUGINFOD_URLS");
}

static void a_library_debug_file_waits_for_the_second_pass(void **state)
{
	struct region_spec spec = {.kind = REGION_FUNCTION, .begin = "internal"};
	struct region_matches matches = {};
	struct elf_file *file;

	shell("cp %s %s", built_path("debug/library.so.debug"), (char *)*state);
	file = open_as(built_path("library.so-stripped"), "/library.so", *state);
	assert_rows(file, "internal", "");
	assert_int_equal(region_match_find_thorough(file, &spec, nullptr, &matches), 0);
	assert_int_equal(matches.all.count, 1);
	assert_rows(file, "libsample:internal", "internal\n");
	region_matches_free(&matches);
	elf_file_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(bad_files_are_named),
		SCRATCH_TEST(a_file_may_be_emptied_while_open),
		SCRATCH_TEST(section_headers_are_not_needed),
		SCRATCH_TEST(debug_files_are_found_in_the_root),
		SCRATCH_TEST(wrong_debug_files_are_passed_over),
		SCRATCH_TEST(shared_dwarf_is_not_read_from_outside_the_root),
		SCRATCH_TEST(debuginfod_is_asked_only_when_configured),
		SCRATCH_TEST(a_library_debug_file_waits_for_the_second_pass),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

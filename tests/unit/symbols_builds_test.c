/* Files as people build them: compressed, split, linked by lld, or written in Fortran. */
#include "symbols.h"

#include "base/cleanup.h"
#include "symbols/split_file.h"
#include "symbols/unwind_read.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static void dwarf_is_read(void **state)
{
	struct elf_file *file = built_open(*state);

	assert_matches(file, "also_inlined", "also_inlined = also_inlined + probed (first.c:78)\n");
	assert_matches(file, "only_inlined",
		       "only_inlined = + lines (first.c:68) + probed (first.c:77)\n");
	assert_matches(file, "first.c:67..69", "first.c:67..69 = + lines (first.c:67)\n");
	assert_matches(file, "second.c:17..17", "second.c:17..17 = + *)\n");
	assert_null(elf_file_unread_dwarf(file));
	elf_file_close(file);
}

/* Runs `setup` in an empty root, with $FROM the directory of built files, and opens /app there. */
static struct elf_file *open_after(const char *root, const char *setup)
{
	char path[PATH_MAX];

	shell("cd %s; rm -f ./*; FROM=%s; replace() { objcopy --update-section $1=bytes app; }; %s",
	      root, built_path("."), setup);
	snprintf(path, sizeof(path), "%s/app", root);
	return open_as(path, "/app", root);
}

static void split_files_move_with_their_program(void **state)
{
	struct elf_file *file = open_after(*state, "cp $FROM/c-dwo app; cp $FROM/c-dwo-*.dwo .");

	assert_rows(file, "only_inlined", "only_inlined\n");
	assert_null(elf_file_unread_dwarf(file));
	elf_file_close(file);
}

/* Any number of skeletons may name one small file. */
static void each_split_unit_counts_toward_the_limit(void **)
{
	CLEANUP(split_file_free) struct split_file dwo = {};
	const char *path = built_path("c-dwo-first.dwo");
	uint64_t room = 1 << 20;
	struct error error;
	int fd = 0;

	assert_int_equal(split_file_read(&dwo, open(path, O_RDONLY), path, &room, &error), 0);
	for (int i = 0; i < 100 && (fd = split_file_extract(&dwo, 0, &room)) >= 0; i++)
		close(fd);
	assert_int_equal(fd, -EFBIG);
}

/* Overwrites bytes at an offset in a section of app. */
#define DAMAGE(section, offset, bytes)                                                             \
	"at=$(objdump -h app | awk '$2 == \"" section "\" { print $6 }'); printf '" bytes "' | "   \
	"dd of=app bs=1 seek=$((0x$at + " #offset ")) conv=notrunc status=none"

static void unreadable_dwarf_is_said(void **state)
{
	static const char *const CASES[][2] = {
		/* The .dwo files exist, but outside the root. */
		{"cp $FROM/c-dwo app",
		 "first.dwo is missing, and no app.dwp holds it (2 of 2 units"},
		{"cp $FROM/c-dwo app; cp $FROM/c-dwo-*.dwo .; cp c-dwo-second.dwo c-dwo-first.dwo",
		 "first.dwo is damaged, or from another build"},
		{"cp $FROM/c-dwp4 app; head -c 900 $FROM/c-dwp4.dwp >app.dwp",
		 "app.dwp is cut short"},
		{"cp $FROM/c-zstd app; " DAMAGE(".debug_info", 24, "junk"),
		 ".debug_info of /app is damaged"},
		{"cp $FROM/c-zstd app; " DAMAGE(".debug_info", 0, "\\11"), "in an unknown way"},
		{"cp $FROM/c-zstd app; " DAMAGE(".debug_info", 11, "\\177"), "1,000 times"},
		{"cp $FROM/c app; " DAMAGE(".debug_info", 4, "\\11"), ""},
		{"cp $FROM/c app; " DAMAGE(".debug_abbrev", 0, "\\0"), ""},
		{"cp $FROM/c-dwz app", "which dwz split off, is missing"},
	};

	for (size_t i = 0; i < LENGTH(CASES); i++) {
		struct elf_file *file = open_after(*state, CASES[i][0]);
		char expected[256];

		snprintf(expected, sizeof(expected),
			 "also_inlined = also_inlined ? *DWARF cannot be read: *%s*", CASES[i][1]);
		assert_matches(file, "also_inlined", expected);
		assert_true(elf_file_has_dwarf(file));
		assert_non_null(
			strstr(region_match_obstacle(file, REGION_LINES), "cannot be read"));
		assert_non_null(
			strstr(region_match_obstacle(file, REGION_FUNCTION), "cannot be read"));
		elf_file_close(file);
	}
}

static void an_unreadable_debug_frame_is_said(void **state)
{
	static const char *const CASES[][2] = {
		{":", nullptr},
		{"objcopy --remove-section .debug_frame app", nullptr},
		{DAMAGE(".debug_frame", 0, "junk"), ".debug_frame of /app is damaged"},
		/* The first instruction of the first CIE. */
		{DAMAGE(".debug_frame", 13, "\\77"), ".debug_frame of /app is damaged"},
		{"objcopy --compress-debug-sections=zlib app; " DAMAGE(".debug_frame", 24, "junk"),
		 ".debug_frame of /app is damaged"},
	};

	for (size_t i = 0; i < LENGTH(CASES); i++) {
		CLEANUP(unwind_table_free) struct unwind_table table = {};
		struct elf_file *file;
		char setup[512];

		snprintf(setup, sizeof(setup), "cp $FROM/c-debug-frame app; %s", CASES[i][0]);
		file = open_after(*state, setup);
		assert_int_equal(unwind_table_read(file, &table), 0);
		assert_string_equal(elf_file_unread_frames(file) ?: "none", CASES[i][1] ?: "none");
		assert_null(elf_file_unread_dwarf(file));
		elf_file_close(file);
	}
}

static void a_damaged_debug_file_is_said(void **state)
{
	struct elf_file *file = open_after(
		*state, "cp $FROM/c-stripped app; head -c 900 $FROM/debug/c.debug >c.debug");

	assert_non_null(strstr(region_match_obstacle(file, REGION_LINES), "c.debug is cut short"));
	elf_file_close(file);
}

static void embedded_symbols_are_read(void **state)
{
	static const char *const CASES[][2] = {
		{"echo junk >bytes", "is damaged"},
		{"head -c 50000000 /dev/zero | xz -0 >bytes", "1,000 times"},
		{"echo junk | xz >bytes", "not an ELF file"},
	};
	struct elf_file *file = built_open("c-embedded");

	assert_matches(file, "twin", "twin = twin twin\n");
	assert_null(region_match_obstacle(file, REGION_FUNCTION));
	assert_false(elf_file_has_dwarf(file));
	elf_file_close(file);
	for (size_t i = 0; i < LENGTH(CASES); i++) {
		char setup[256];

		snprintf(setup, sizeof(setup),
			 "cp $FROM/c-embedded app; %s; replace .gnu_debugdata", CASES[i][0]);
		file = open_after(*state, setup);
		assert_rows(file, "twin", "");
		assert_non_null(strstr(region_match_obstacle(file, REGION_FUNCTION), CASES[i][1]));
		elf_file_close(file);
	}
}

static void pointers_get_their_relocations(void **state)
{
	static const char *const FUNCTIONS[] = {"hidden", "exported"};
	struct elf_file *file = built_open(*state);
	struct function_bounds bounds;
	struct code_range table;
	uint64_t value;

	assert_true(elf_file_section(file, ".pointers", &table));
	for (size_t i = 0; i < LENGTH(FUNCTIONS); i++) {
		assert_true(elf_file_function_named(file, FUNCTIONS[i], &bounds));
		assert_true(elf_file_pointer(file, table.address + i * sizeof(value), &value));
		assert_int_equal(value, bounds.range.address);
	}
	assert_false(elf_file_pointer(file, table.address + 2 * sizeof(value), &value));
	assert_true(elf_file_pointer(file, table.address + 3 * sizeof(value), &value));
	assert_int_equal(value, 0);
	elf_file_close(file);
}

static void go_linked_by_lld_has_its_functions(void **)
{
	struct elf_file *file = built_open("go-lld");

	assert_matches(file, "main.main", "main.main = main.main\n");
	assert_matches(file, "main.melted", "* ! it was inlined in *");
	elf_file_close(file);
}

static void fortran_is_found_by_its_source_names(void **)
{
	struct elf_file *file = built_open("fortran");

	assert_matches(file, "relax", "solver::relax = __solver_MOD_relax\n");
	assert_matches(file, "Solver::Relax", "solver::relax = __solver_MOD_relax\n");
	assert_matches(file, "outside", "outside = outside_\n");
	assert_rows(file, "reset", "mesh::reset\nsolver::reset\n");
	assert_rows(file, "solver::*", "solver::relax\nsolver::reset\n");
	assert_rows(file, "mesh::relax", "");
	assert_rows(file, "__solver_MOD_relax", "__solver_MOD_relax\n");
	elf_file_close(file);
}

static void deep_dwarf_does_not_overflow_the_stack(void **)
{
	struct elf_file *file = built_open("deep");

	assert_rows(file, "named", "named\n");
	elf_file_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(dwarf_is_read, "c-zstd"),
		cmocka_unit_test_prestate(dwarf_is_read, "c-zdebug"),
		cmocka_unit_test_prestate(dwarf_is_read, "c-dwo"),
		cmocka_unit_test_prestate(dwarf_is_read, "c-dwo4"),
		cmocka_unit_test_prestate(dwarf_is_read, "c-dwp4"),
		cmocka_unit_test_prestate(dwarf_is_read, "c-dwp5"),
		SCRATCH_TEST(split_files_move_with_their_program),
		cmocka_unit_test(each_split_unit_counts_toward_the_limit),
		SCRATCH_TEST(unreadable_dwarf_is_said),
		SCRATCH_TEST(an_unreadable_debug_frame_is_said),
		SCRATCH_TEST(a_damaged_debug_file_is_said),
		SCRATCH_TEST(embedded_symbols_are_read),
		cmocka_unit_test_prestate(pointers_get_their_relocations, "pointers-rela.so"),
		cmocka_unit_test_prestate(pointers_get_their_relocations, "pointers-relr.so"),
		cmocka_unit_test_prestate(pointers_get_their_relocations, "pointers-lld.so"),
		cmocka_unit_test(go_linked_by_lld_has_its_functions),
		cmocka_unit_test(fortran_is_found_by_its_source_names),
		cmocka_unit_test(deep_dwarf_does_not_overflow_the_stack),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

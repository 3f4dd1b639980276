#include "symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SPLIT "split split.part.0 + second (second.c:27) + second (second.c:27)\n"

static void clones_join_their_function(void **state)
{
	struct elf_file *file = built_open(*state);
	struct region_matches matches = matches_of(file, "split");
	unsigned parts = 0;

	ARRAY_EACH(begin, &matches.all.items[0].begins)
		parts += begin->is_part;
	assert_int_equal(parts, 1);
	region_matches_free(&matches);
	assert_matches(file, "split", "split = " SPLIT);
	assert_matches(file, "specialised", "specialised = specialised.constprop.0\n");
	assert_true(elf_file_defines(file, "has_cold_part.cold"));
	assert_matches(file, "has_cold*", "has_cold_part = has_cold_part\n");
	assert_matches(file, "twin", "twin = twin twin\n");
	elf_file_close(file);
}

static void aliases_give_one_row(void **state)
{
	struct elf_file *file = built_open("c");

	(void)state;
	assert_rows(file, "*_work", "end_work\nstart_work\n");
	assert_matches(file, "finish_work", "finish_work = end_work\n");
	assert_matches(file, "split_alias", "split_alias = " SPLIT);
	assert_matches(file, "split*", "split = " SPLIT);
	elf_file_close(file);
}

static void versions_share_a_row_unless_one_calls_the_other(void **state)
{
	struct elf_file *file = built_open("library.so-stripped");

	(void)state;
	assert_matches(file, "both", "both = both both\n");
	assert_matches(file, "both@V1", "both@V1 = both\n");
	assert_matches(file, "wrapped", "wrapped = wrapped\nwrapped@V1 = wrapped\n");
	elf_file_close(file);
}

static void inlined_copies_are_pieces(void **state)
{
	struct elf_file *file = built_open(*state);

	assert_matches(file, "also_inlined", "also_inlined = also_inlined + probed (first.c:78)\n");
	assert_matches(file, "only_inlined",
		       "only_inlined = + lines (first.c:68) + probed (first.c:77)\n");
	assert_rows(file, "only_*", "");
	elf_file_close(file);
}

static void pairs_need_two_callable_functions(void **state)
{
	struct elf_file *file = built_open("c");
	struct region_matches matches = matches_of(file, "start_work..end_work");
	struct function_bounds end = {};

	(void)state;
	assert_true(elf_file_function_named(file, "end_work", &end));
	assert_int_equal(matches.all.items[0].shape, SHAPE_PAIR);
	assert_int_equal(matches.all.items[0].ends.count, 1);
	assert_int_equal(matches.all.items[0].ends.items[0].address, end.range.address);
	region_matches_free(&matches);
	assert_matches(file, "start_work..elsewhere", "start_work..elsewhere = start_work\n");
	assert_matches(file, "end_work..finish_work", "* ! its begin and end are the same code*");
	assert_matches(file, "only_inlined..end_work", "* ! only_inlined was inlined in *");
	assert_matches(file, "also_inlined..end_work", "* ? also_inlined was inlined in probed *");
	elf_file_close(file);
}

static void probes_have_all_their_sites(void **state)
{
	struct elf_file *file = built_open("c-stripped");
	struct region_matches matches = matches_of(file, "usdt:shop:sale__start..sale__done");
	const struct region_match *match = matches.all.items;

	(void)state;
	assert_int_equal(match->begins.count, 1);
	assert_int_equal(match->ends.count, 2);
	assert_non_null(strstr(match->begins.items[0].arguments, "42"));
	shell("nm %s | grep -q '^0*%" PRIx64 " . shop_sale__start_semaphore'", built_path("c"),
	      match->begins.items[0].semaphore);
	region_matches_free(&matches);
	assert_matches(file, "usdt:sale-start..sale-done", "* = unnamed unnamed\n");
	assert_matches(file, "usdt:sale*..sale__done", "* ! sale__done matches both*");
	assert_rows(file, "usdt:other:sale__start..sale__done", "");
	elf_file_close(file);
}

static uint64_t size_of_piece(struct elf_file *file, const char *text)
{
	struct region_matches matches = matches_of(file, text);
	uint64_t size = 0;

	assert_int_equal(matches.all.items[0].instances.count, 1);
	ARRAY_EACH(range, &matches.all.items[0].instances.items[0].ranges)
		size += range->size;
	region_matches_free(&matches);
	return size;
}

static void lines_include_what_they_inline(void **state)
{
	struct elf_file *file = built_open(*state);

	assert_matches(file, "first.c:67..69", "first.c:67..69 = + lines (first.c:67)\n");
	assert_int_equal(size_of_piece(file, "first.c:67..69"),
			 size_of_piece(file, "first.c:67..67") +
				 size_of_piece(file, "first.c:68..68") +
				 size_of_piece(file, "first.c:69..69"));
	assert_matches(file, "symbols/first.c:55..55",
		       "* = + lines (first.c:68) + probed (first.c:77)\n");
	assert_rows(file, "irst.c:55..55", "");
	assert_rows(file, "other/first.c:55..55", "");
	elf_file_close(file);
}

static void uncertain_lines_are_refused(void **state)
{
	struct elf_file *file = built_open("c");

	(void)state;
	assert_matches(file, "first.c:70..70", "* ! lines 70 to 70 of first.c have no code\n");
	assert_matches(file, "first.c:67..77", "* ! the lines are in more than one function*");
	assert_matches(file, "second.c:17..19", "* ! the compiler split split within*");
	elf_file_close(file);
}

static void assert_at(struct elf_file *file, uint64_t address, const char *expected)
{
	char text[32];

	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	assert_matches(file, text, expected);
}

static void an_address_must_start_a_function(void **state)
{
	struct elf_file *full = built_open("c"), *stripped = built_open("c-stripped");
	struct function_bounds lines = {}, cold = {};

	(void)state;
	assert_true(elf_file_function_named(full, "lines", &lines));
	assert_true(elf_file_function_named(full, "has_cold_part.cold", &cold));
	assert_at(stripped, lines.range.address, "0x* = unnamed\n");
	assert_at(stripped, lines.range.address + 1, "* ! that address is inside a function*");
	assert_at(stripped, cold.range.address, "* ! the code there continues another function*");
	assert_at(full, cold.range.address, "* ! that is the cold part of has_cold_part*");
	assert_at(stripped, 0xffffff, "");
	elf_file_close(full);
	elf_file_close(stripped);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(clones_join_their_function, "c"),
		cmocka_unit_test_prestate(clones_join_their_function, "c-dwarf4"),
		cmocka_unit_test(aliases_give_one_row),
		cmocka_unit_test(versions_share_a_row_unless_one_calls_the_other),
		cmocka_unit_test_prestate(inlined_copies_are_pieces, "c"),
		cmocka_unit_test_prestate(inlined_copies_are_pieces, "c-dwz"),
		cmocka_unit_test(pairs_need_two_callable_functions),
		cmocka_unit_test(probes_have_all_their_sites),
		cmocka_unit_test_prestate(lines_include_what_they_inline, "c"),
		cmocka_unit_test_prestate(lines_include_what_they_inline, "c-dwarf4"),
		cmocka_unit_test(uncertain_lines_are_refused),
		cmocka_unit_test(an_address_must_start_a_function),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

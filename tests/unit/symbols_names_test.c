#include "symbols.h"

#include "symbols/symbol_name.h"

#include <stdio.h>
#include <string.h>

#define PUT "db::Table<int>::put"

static void cxx_names_match_with_any_detail(void **state)
{
	static const char *const CASES[][2] = {
		{"db::Table::put", PUT "(char*)\n" PUT "(char**)\n" PUT "(int, ...)\n"},
		{PUT "(char *)", PUT "(char*)\n"},
		{PUT "(int,...)", PUT "(int, ...)\n"},
		{PUT "(*)", PUT "(char*)\n" PUT "(char**)\n" PUT "(int, ...)\n"},
		{"_ZN2db5TableIiE3putEPc", PUT "(char*)\n"},
		{"db::Table::get", "char* db::Table<int>::get<char>(char) const\n"
				   "long* db::Table<int>::get<long>(long) const\n"},
		{"db::Table<int>::get<long>", "long* db::Table<int>::get<long>(long) const\n"},
		{"db::Table<int>::get<long>(long)",
		 "long* db::Table<int>::get<long>(long) const\n"},
		{"db::Row::operator*", "db::Row::operator*()\n"},
		{"db::Row::operator[]", "db::Row::operator[](int)\n"},
		{"db::Row::operator()", "db::Row::operator()(int) const\n"},
		{"db::Row::operator<<", "db::Row::operator<<(int)\n"},
		{"db::Row::operator<", "bool db::Row::operator< <int>(int)\n"},
		{"db::tagged", "db::tagged[abi:v2]()\n"},
		{"hidden", "(anonymous namespace)::hidden(int)\n"},
		{"*::tag?ed", "db::tagged[abi:v2]()\n"},
		{"*char", ""},
		{"put", ""},
	};
	struct elf_file *file = built_open("names.so");

	(void)state;
	for (size_t i = 0; i < LENGTH(CASES); i++)
		assert_rows(file, CASES[i][0], CASES[i][1]);
	elf_file_close(file);
}

static void every_row_name_selects_that_row(void **state)
{
	static const char *const FILES[][2] = {{"names.so", "*"},
					       {"go", "main.*"},
					       {"rust-legacy", "*names*"},
					       {"rust-v0", "names::*"}};
	char line[1024];

	(void)state;
	for (size_t i = 0; i < LENGTH(FILES); i++) {
		struct elf_file *file = built_open(FILES[i][0]);
		struct region_matches matches = matches_of(file, FILES[i][1]);

		assert_true(matches.all.count >= 4);
		ARRAY_EACH(match, &matches.all) {
			snprintf(line, sizeof(line), "%s\n", match->name);
			assert_rows(file, match->name, line);
		}
		region_matches_free(&matches);
		elf_file_close(file);
	}
}

static void a_variant_that_calls_another_is_left_out(void **state)
{
	struct elf_file *file = built_open(*state);

	assert_matches(file, "db::Base::~Base", "db::Base::~Base() = _ZN2db4BaseD1Ev\n");
	assert_matches(file, "db::Shared::Shared", "db::Shared::Shared() = _ZN2db6SharedC4Ev\n");
	assert_matches(file, "Twofold::Twofold",
		       "Twofold::Twofold() = _ZN7TwofoldC1Ev _ZN7TwofoldC2Ev\n");
	elf_file_close(file);
}

static void a_static_cxx_function_is_found_when_only_inlined(void **state)
{
	struct elf_file *file = built_open("names.so");

	(void)state;
	assert_matches(file, "db::melted",
		       "db::melted = + (anonymous namespace)::hidden (names.cpp:*)\n");
	assert_rows(file, "other::melted", "");
	elf_file_close(file);
}

static void rust_names_have_no_hash(void **state)
{
	struct elf_file *legacy = built_open("rust-legacy"), *v0 = built_open("rust-v0");
	const char *drop = "<names::store::Shelf as core::ops::drop::Drop>::drop\n";

	(void)state;
	assert_rows(legacy, "names::store::Shelf::put", "names::store::Shelf::put\n");
	assert_rows(v0, "names::store::Shelf::put", "<names::store::Shelf>::put\n");
	assert_rows(legacy, "names::store::Shelf::drop", drop);
	assert_rows(v0, "names::store::Shelf::drop", drop);
	assert_matches(legacy, "names::store::show", "names::store::show = _ZN*E _ZN*E\n");
	assert_rows(v0, "names::store::show",
		    "names::store::show::<f64>\nnames::store::show::<u8>\n");
	elf_file_close(legacy);
	elf_file_close(v0);
}

static void go_functions_are_found_once(void **state)
{
	struct elf_file *file = built_open(*state);
	struct region_matches matches = matches_of(file, "main.(*Shelf).put");

	assert_int_equal(matches.all.count, 1);
	assert_true(matches.all.items[0].is_go);
	region_matches_free(&matches);
	assert_rows(file, "main.first", "main.first[...]\n");
	/* Assembly calls it through a wrapper of the same name. */
	assert_matches(file, "runtime.newproc", "runtime.newproc = runtime.newproc\n");
	elf_file_close(file);
}

static void stripped_go_keeps_its_bounds(void **state)
{
	struct elf_file *full = built_open("go"), *stripped = built_open("go-stripped");
	struct function_bounds bounds = {};

	(void)state;
	assert_true(elf_file_function_named(stripped, "main.main", &bounds));
	shell("nm -S %s | grep -qx '%016lx %016lx T main.main'", elf_file_facts(full)->path,
	      bounds.range.address, bounds.range.size);
	elf_file_close(full);
	elf_file_close(stripped);
}

static void go_says_where_it_inlined(void **state)
{
	struct elf_file *full = built_open("go"), *stripped = built_open("go-stripped");

	(void)state;
	assert_matches(full, "main.mixed", "main.mixed = main.mixed + main.main (names.go:20)\n");
	assert_matches(stripped, "main.mixed",
		       "main.mixed = main.mixed ? it was inlined in main.main,*");
	assert_matches(stripped, "main.melted", "main.melted = ! it was inlined in main.main,*");
	elf_file_close(full);
	elf_file_close(stripped);
}

static void an_exponential_name_stays_mangled(void **state)
{
	char symbol[1024] = "_Z1f1AIiiE";
	struct name name;

	(void)state;
	for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
		snprintf(symbol + strlen(symbol), 16, "S_IS%c_S%c_E", *id, *id);
	assert_string_equal(symbol_name(symbol, false, FORM_FULL, &name), symbol);
	symbol[strlen("_Z1f1AIiiES_IS0_S0_E")] = '\0';
	assert_string_equal(symbol_name(symbol, false, FORM_FULL, &name),
			    "f(A<int, int>, A<A<int, int>, A<int, int> >)");
}

static void an_unqualified_name_suggests_the_whole(void **state)
{
	struct elf_file *file = built_open("names.so");
	struct near_names near = {.wanted = "put"};

	(void)state;
	region_match_suggest(file, &(struct region_spec){.kind = REGION_FUNCTION}, &near);
	assert_string_equal(near.best[0].text, "db::Table::put");
	elf_file_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cxx_names_match_with_any_detail),
		cmocka_unit_test(every_row_name_selects_that_row),
		cmocka_unit_test_prestate(a_variant_that_calls_another_is_left_out, "names.so"),
		cmocka_unit_test_prestate(a_variant_that_calls_another_is_left_out,
					  "names-arm64.so"),
		cmocka_unit_test(a_static_cxx_function_is_found_when_only_inlined),
		cmocka_unit_test(rust_names_have_no_hash),
		cmocka_unit_test_prestate(go_functions_are_found_once, "go"),
		cmocka_unit_test_prestate(go_functions_are_found_once, "go-stripped"),
		cmocka_unit_test_prestate(go_functions_are_found_once, "go-pie"),
		cmocka_unit_test(stripped_go_keeps_its_bounds),
		cmocka_unit_test(go_says_where_it_inlined),
		cmocka_unit_test(an_exponential_name_stays_mangled),
		cmocka_unit_test(an_unqualified_name_suggests_the_whole),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "symbols.h"

#include <string.h>

static void assert_same(const char *found, const char *expected)
{
	assert_string_equal(found ?: "(none)", expected ?: "(none)");
}

static void each_kind_is_told_apart(void **state)
{
	static const struct {
		const char *text;
		enum region_kind kind;
		const char *file, *scope, *begin, *end;
	} CASES[] = {
		{"parse_line", REGION_FUNCTION, nullptr, nullptr, "parse_line", nullptr},
		{"libz:deflate", REGION_FUNCTION, "libz", nullptr, "deflate", nullptr},
		{"../lib/libz.so.1:de*", REGION_FUNCTION, "../lib/libz.so.1", nullptr, "de*",
		 nullptr},
		{"db::Table::put", REGION_FUNCTION, nullptr, nullptr, "db::Table::put", nullptr},
		{"app:db::put", REGION_FUNCTION, "app", nullptr, "db::put", nullptr},
		{"f[abi:cxx11]()", REGION_FUNCTION, nullptr, nullptr, "f[abi:cxx11]()", nullptr},
		{"f(int, ...)", REGION_FUNCTION, nullptr, nullptr, "f(int, ...)", nullptr},
		{"main.(*T).f", REGION_FUNCTION, nullptr, nullptr, "main.(*T).f", nullptr},
		{"main.f[...]", REGION_FUNCTION, nullptr, nullptr, "main.f[...]", nullptr},
		{"net/http.Get", REGION_FUNCTION, nullptr, nullptr, "net/http.Get", nullptr},
		{"main.glob..func1", REGION_FUNCTION, nullptr, nullptr, "main.glob..func1",
		 nullptr},
		{"usdt::open", REGION_FUNCTION, nullptr, nullptr, "usdt::open", nullptr},
		{"begin..end", REGION_PAIR, nullptr, nullptr, "begin", "end"},
		{"libx:a::b..a::c", REGION_PAIR, "libx", nullptr, "a::b", "a::c"},
		{"a::operator<..f(...)", REGION_PAIR, nullptr, nullptr, "a::operator<", "f(...)"},
		{"usdt:a..b", REGION_USDT, nullptr, nullptr, "a", "b"},
		{"app:usdt:db:a..b", REGION_USDT, "app", "db", "a", "b"},
		{"usdt:db:a..db:b", REGION_USDT, nullptr, "db", "a", "b"},
		{"parse.c:120..160", REGION_LINES, nullptr, "parse.c", nullptr, nullptr},
		{"libx:../src/parse.c:1..1", REGION_LINES, "libx", "../src/parse.c", nullptr,
		 nullptr},
		{"marker:*", REGION_MARKER, nullptr, nullptr, "*", nullptr},
		{"./app:0x1234", REGION_ADDRESS, "./app", nullptr, nullptr, nullptr},
	};
	struct region_spec spec;
	struct error error;

	(void)state;
	for (size_t i = 0; i < LENGTH(CASES); i++) {
		if (region_spec_parse(CASES[i].text, &spec, &error))
			fail_msg("%s", error.text);
		assert_same(spec.file, CASES[i].file);
		assert_same(spec.scope, CASES[i].scope);
		assert_same(spec.begin, CASES[i].begin);
		assert_same(spec.end, CASES[i].end);
		assert_int_equal(spec.kind, CASES[i].kind);
		region_spec_free(&spec);
	}
}

static void numbers_are_read(void **state)
{
	struct region_spec spec;
	struct error error;

	(void)state;
	assert_int_equal(region_spec_parse("app:parse.c:120..160", &spec, &error), 0);
	assert_int_equal(spec.first_line, 120);
	assert_int_equal(spec.last_line, 160);
	assert_string_equal(spec.what, "parse.c:120..160");
	region_spec_free(&spec);
	assert_int_equal(region_spec_parse("0xFFff000012345678", &spec, &error), 0);
	assert_int_equal(spec.address, 0xffff000012345678);
	region_spec_free(&spec);
}

static void mistakes_are_named(void **state)
{
	static const char *const CASES[][2] = {
		{"", "name is empty"},
		{"libz:", "name is empty"},
		{":f", "file before ':' is empty"},
		{"a..", "BEGIN..END"},
		{"..b", "BEGIN..END"},
		{"a..b..c", "BEGIN..END"},
		{"a..a", "must differ"},
		{"x:a..y:b", "FILE: goes once"},
		{"usdt:a", "usdt:[PROVIDER:]BEGIN..END"},
		{"usdt:p:a..q:b", "PROVIDER: goes once"},
		{"marker:", "name is empty"},
		{"a.c:12", "FIRST..LAST"},
		{"a.c:0..3", "lines from 1"},
		{"a.c:1..99999999999", "FIRST..LAST"},
		{"a.c:9..3", "comes after"},
		{"0x", "hexadecimal"},
		{"0x12g", "hexadecimal"},
		{"0x11112222333344445", "hexadecimal"},
	};
	struct region_spec spec;
	struct error error;

	(void)state;
	for (size_t i = 0; i < LENGTH(CASES); i++) {
		assert_int_equal(region_spec_parse(CASES[i][0], &spec, &error), -EINVAL);
		if (!strstr(error.text, CASES[i][1]))
			fail_msg("%s", error.text);
	}
}

static void a_library_goes_by_several_names(void **state)
{
	static const struct {
		char *file;
		const char *path, *soname;
		bool is_named;
	} CASES[] = {
		{"libz", "/lib/libz.so.1.2", nullptr, true},
		{"libz.so.1", "/lib/libz.so.1.2", nullptr, true},
		{"libz.so.1", "/lib/libz.so.12", nullptr, false},
		{"libz", "/lib/libzstd.so.1", nullptr, false},
		{"libc", "/lib/libc-2.31.so", nullptr, true},
		{"libc", "/lib/libc-client.so", nullptr, false},
		{"libz", "/tmp/copy", "libz.so.1", true},
		{"app", "/opt/app", nullptr, true},
	};

	(void)state;
	for (size_t i = 0; i < LENGTH(CASES); i++)
		assert_int_equal(
			region_spec_names_file(&(struct region_spec){.file = CASES[i].file},
					       CASES[i].path, CASES[i].soname),
			CASES[i].is_named);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_is_told_apart),
		cmocka_unit_test(numbers_are_read),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(a_library_goes_by_several_names),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "bpf/sql_fold.h"
#include "sample.h"

#include <string.h>

static struct sql_folder fold(const char *text)
{
	struct sql_folder folder = {};

	for (; *text && !folder.is_cut; text++)
		sql_fold(&folder, *text);
	sql_folded(&folder);
	return folder;
}

static void literals_go_and_names_stay(void **)
{
	static const char *const CASES[][2] = {
		{"", ""},
		{"UPDATE t1 SET b = b + -4321 WHERE a2=17;", "UPDATE t1 SET b = b + ? WHERE a2=?;"},
		{"select 1.5e-3, .5, -.5, 0xFF, a-1, f(x)-2, 1-2",
		 "select ?, ?, ?, ?, a-?, f(x)-?, ?-?"},
		{"values ('it''s', '', '''', 'a\\\\', 'b')", "values (?, ?, ?, ?, ?)"},
		{"select E'it\\'s ''a''\\' 1', x'00', date '2020-01-01'", "select ?, ?, date ?"},
		{"select $1, $$a'b$$, $q$ $$ $r$ 1 $q$, a$b$", "select $1, ?, ?, a$b$"},
		{"select \"a \"\"1\", `it's 2`.c, größe1",
		 "select \"a \"\"1\", `it's 2`.c, größe1"},
		{"where \"t\".\"a\" = \"u-1\".\"b\" order by \"c\"",
		 "where \"t\".\"a\" = \"u-1\".\"b\" order by \"c\""},
		{"insert into \"t\" (\"a\") values (\"x\", now(), \"y\") returning \"id\"",
		 "insert into \"t\" (\"a\") values (?, now(), ?) returning \"id\""},
		{"a in (\"x\", \"y\") and b LIKE \"z\" or c<>\"\"\"\"",
		 "a in (?) and b LIKE ? or c<>?"},
		{"select 1 # id 7\n, d#>'{a}' #\n#x\nfrom t", "select ? , d#>? from t"},
		{" select\n\t1 -- it's\n/* id='7' */ from/**/t /*/ 8 */ ", "select ? from t"},
		{"select 1/*a*/*2", "select ? *?"},
		{"where a IN (1, -2,'x') and b in(3) or c = 4",
		 "where a IN (?) and b in(?) or c = ?"},
		{"where a in (select 1, 2) and min(1, 2)",
		 "where a in (select ?, ?) and min(?, ?)"},
		{"select 'a'::text||'b'||c, d->'e'->>'f';", "select ?::text||?||c, d->?->>?;"},
		{"select 'never closed", "select ?"},
	};

	for (size_t i = 0; i < LENGTH(CASES); i++) {
		struct sql_folder folder = fold(CASES[i][0]);

		assert_string_equal(folder.text, CASES[i][1]);
		assert_false(folder.is_cut);
	}
}

static void no_value_shows_where_dialects_differ(void **)
{
	static const char *const CASES[] = {"select 'it\\'s secret'",
					    "select 'C:\\', 'secret'",
					    "select E'a', 'C:\\', 'secret'",
					    "select 1 # it's\n where a = 'secret'",
					    "select /* /* nested */ it's */ '%secret%'",
					    "select [it's] where a = '/secret'",
					    "select q'[it's secret]'",
					    "select \"a\\\"b\", 'secret'"};

	for (size_t i = 0; i < LENGTH(CASES); i++) {
		struct sql_folder folder = fold(CASES[i]);

		assert_null(strstr(folder.text, "secret"));
		assert_true(folder.is_cut);
	}
}

/* The text may end at any byte. */
static void no_value_shows_in_what_clients_send(void **)
{
	static const char *const CASES[] = {
		/* PostgreSQL */
		"select  E'Z\\\\Z\\'Z', e'\\047Z''Z', U&'\\0077Z' UESCAPE 'Z', B'7', N'Z'",
		"select '\\x77'::bytea, 'Z'\n'Z', '{\"Z\": \"Z\\\"Z\"}'::jsonb #>> '{Z}'",
		"do $f$ begin perform $$Z$$, 'Z'; end $f$; select $a$Z$A$Z$$a$, $$Z$Z$$",
		"select -7, - 7, +7, (-7.7), 7., .7, 7e7, 7.7E-7, -.7e+7, 7_777, 0o77, a[7:7]",
		"where a = ANY(ARRAY[7,-7]) and (a, b) IN ((7, 'Z'), (-7, 'Z')) limit 7",
		"select a /* Z='Z' */ from t -- Z's\r\n where b = '-- Z' and c = '/* Z' /*Z*/",
		/* MySQL */
		"values (_binary'Z\\0\\\\', _utf8mb4'Z\\\"Z', 0x7Z, X'77', 0b7, 'Z\\'Z', 'Z')",
		"update `t` set a = \"Z\", b=\"Z'Z\", c = \"Z\\\"Z\", d = \"Z\"",
		"select /*+ Z */ /*!77777 Z */ a # Z\n from t where b like \"Z%\" # Z",
		"create user 'Z'@'Z' identified by \"Z\"",
		/* SQLite */
		"insert into [t] values(x'77',-7.7e+77,'Z''Z','Z\\',\"Z\",'Z')",
		"insert into t values(?7,:a,@b,$c,\"Z\"),(\"Z\",char(7))",
	};

	for (size_t i = 0; i < LENGTH(CASES); i++)
		for (size_t length = 0; length <= strlen(CASES[i]); length++) {
			AUTO_FREE char *text = strndup(CASES[i], length);
			struct sql_folder folder = fold(text);

			if (strpbrk(folder.text, "Z7"))
				fail_msg("%s became %s", text, folder.text);
		}
}

static void a_list_of_any_length_is_one_key(void **)
{
	char text[3000] = "a in (0", *end = strchr(text, '\0');

	for (int i = 0; i < 200; i++)
		end = stpcpy(end, ", -1.5, 'x'");
	stpcpy(end, ") and b");
	assert_string_equal(fold(text).text, "a in (?) and b");
}

static void only_the_folded_text_has_to_fit(void **)
{
	char text[1000] = "";
	struct sql_folder folder;

	memset(text, 'x', sizeof(text) - 1);
	folder = fold(text);
	assert_int_equal(strlen(folder.text), SQL_FOLDED_SIZE - 1);
	assert_true(folder.is_cut);
	text[0] = text[sizeof(text) - 3] = '\'';
	text[sizeof(text) - 2] = ';';
	folder = fold(text);
	assert_string_equal(folder.text, "?;");
	assert_false(folder.is_cut);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(literals_go_and_names_stay),
		cmocka_unit_test(no_value_shows_where_dialects_differ),
		cmocka_unit_test(no_value_shows_in_what_clients_send),
		cmocka_unit_test(a_list_of_any_length_is_one_key),
		cmocka_unit_test(only_the_folded_text_has_to_fit),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "sample.h"
#include "simulate/dump.h"
#include "simulate/geometry.h"

static const char DUMP[] = "pid: 7\n"
			   "cmd:  ./app a\n"
			   "thread: 2\n"
			   "desc: Timerange: Basic block 10 - 25\n"
			   "desc: Trigger: --dump-before=end\n"
			   "events: Ir Dr ILmr Bc\n"
			   "ob=(1) /app\n"
			   "fl=(1) a.c\n"
			   "fn=(1) main\n"
			   "0x10 5 2 1\n"
			   "0x14 5 3 0 9 4\n"
			   "cob=(2) /lib.so\n"
			   "cfn=(2) f'2'main\n"
			   "calls=3 0x80 1\n"
			   "0x18 6 30\n"
			   "cfn=(1)\n"
			   "calls=1 0x10 5\n"
			   "0x1c 6 8\n"
			   "totals: 5 1 9 4\n";

static void a_dump_gives_calls_and_lines(void **)
{
	CLEANUP(dump_free) struct dump dump;
	struct context callee;

	assert_int_equal(dump_parse(strdup(DUMP), &dump), 0);
	assert_string_equal(dump.trigger, "end");
	assert_int_equal(dump.last_block, 25);
	assert_int_equal(dump.total.of[COST_CONDITIONALS], 4);
	assert_int_equal(dump.lines.count, 1);
	assert_int_equal(dump.lines.items->executions, 2);
	assert_int_equal(dump.lines.items->cost.of[COST_INSTRUCTIONS], 5);
	assert_int_equal(dump.calls.count, 2);
	assert_int_equal(dump.calls.items->address, 0x80);
	assert_string_equal(dump.calls.items[0].object, "/lib.so");
	assert_string_equal(dump.calls.items[1].object, "/app");
	callee = context_begin(dump.calls.items->callee);
	assert_true(context_is_recursive(callee));
	assert_string_equal(context_caller(callee).symbol, "main");
}

static void a_damaged_dump_is_refused_or_read(void **)
{
	for (size_t at = 0; at < strlen(DUMP); at++) {
		struct dump dump;
		int status = dump_parse(strndup(DUMP, at), &dump);

		if (DUMP + at <= strstr(DUMP, "totals"))
			assert_int_equal(status, -EBADMSG);
		dump_free(&dump);
		for (const char *byte = "\n(9' "; *byte; byte++) {
			char *text = strdup(DUMP);

			text[at] = *byte;
			status = dump_parse(text, &dump);
			assert_true(!status || status == -EBADMSG);
			dump_free(&dump);
		}
	}
}

static void caches_get_a_power_of_two_of_sets(void **)
{
	struct geometry geometry;

	assert_int_equal(
		geometry_parse("l1d=48k:12,L2=1.25M:10,L3=36M:12", &geometry, &(struct error){}),
		0);

	AUTO_FREE char *text = geometry_text(&geometry);

	assert_string_equal(text, "L1I=48K:12,L1D=48K:12,L2=1280K:10,L3=36M:18,line=64");
}

static void impossible_caches_are_refused(void **)
{
	static const char *const WRONG[] = {"",	       "L2=1M",	 "L1D=32K,",	  "L1D=32K:0",
					    "L1D=64",  "L1D=2G", "L1D=32K,L3=1M", "L1D=32K,line=48",
					    "L1D=32Kx"};
	struct geometry geometry;

	for (size_t i = 0; i < LENGTH(WRONG); i++)
		assert_int_equal(geometry_parse(WRONG[i], &geometry, &(struct error){}), -EINVAL);
	assert_int_equal(geometry_read("/nowhere", &geometry, &(struct error){}), -ENODATA);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dump_gives_calls_and_lines),
		cmocka_unit_test(a_damaged_dump_is_refused_or_read),
		cmocka_unit_test(caches_get_a_power_of_two_of_sets),
		cmocka_unit_test(impossible_caches_are_refused),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

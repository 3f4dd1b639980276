/* Regions that only a runtime can name: the hint that leads to them, and their numbers. */
#include "base/cleanup.h"
#include "binaries/diagnostics.h"
#include "binaries/runtime_regions.h"
#include "sample.h"
#include "symbols/language_engines.h"

#include <string.h>

static void engines_are_known_by_file_or_function(void **)
{
	static const struct {
		const char *path, *function;
		enum engine engine;
		bool has_collected_heap;
	} CASES[] = {
		{"/usr/bin/python3.11", "main", ENGINE_CPYTHON, false},
		{"/opt/lib/libpython3.14t.so.1.0", nullptr, ENGINE_CPYTHON, false},
		{"/jdk/lib/server/libjvm.so", nullptr, ENGINE_HOTSPOT, true},
		{"node", nullptr, ENGINE_NODE, true},
		{"/usr/bin/nodejs", nullptr, ENGINE_NODE, true},
		{"/usr/lib/libnode.so.115", nullptr, ENGINE_NODE, true},
		{"/srv/app", "runtime.mallocgc", ENGINE_GO, true},
		{"[jit]", "total", ENGINE_OTHER_JIT, true},
		{"/usr/bin/node_exporter", "runtime_init", ENGINE_NONE, false},
		{"/srv/node/j", nullptr, ENGINE_NONE, false},
		{nullptr, nullptr, ENGINE_NONE, false},
	};

	for (size_t i = 0; i < LENGTH(CASES); i++) {
		assert_int_equal(engine_of(CASES[i].path, CASES[i].function), CASES[i].engine);
		assert_int_equal(ENGINES[CASES[i].engine].has_collected_heap,
				 CASES[i].has_collected_heap);
	}
}

static struct error miss_in(char *program, char *library, enum region_kind kind)
{
	struct region_spec spec = {.kind = kind, .what = "total", .begin = "total"};
	struct file *files[] = {&(struct file){.path = program}, &(struct file){.path = library}};
	struct file_set *file_set = &(struct file_set){.files = {files, .count = LENGTH(files)}};
	const struct request request = {.regions = {&spec, .count = 1}};
	const struct binaries binaries = {&request, .specs = &(struct spec_state){},
					  .file_sets = {&file_set, .count = 1}};
	struct error error = {};

	assert_int_equal(diagnose_spec(&binaries, 0, 0, &error), -ENOENT);
	return error;
}

static void a_missed_function_gets_its_runtime_s_prefix(void **)
{
	assert_non_null(strstr(miss_in("/bin/python3.13", "/libc.so.6", REGION_FUNCTION).text,
			       "try -r 'py:total'"));
	assert_non_null(strstr(miss_in("/bin/java", "/libjvm.so", REGION_FUNCTION).text,
			       "try -r 'jit:total'"));
	assert_non_null(strstr(miss_in("/bin/nodejs", "/libc.so.6", REGION_FUNCTION).text,
			       "try -r 'jit:total'"));
	assert_null(strstr(miss_in("/bin/app", "/libc.so.6", REGION_FUNCTION).text, "try -r"));
	assert_null(strstr(miss_in("/bin/java", "/libjvm.so", REGION_MARKER).text, "try -r"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(engines_are_known_by_file_or_function),
		cmocka_unit_test(a_missed_function_gets_its_runtime_s_prefix),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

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

static uint32_t show(struct binaries *binaries, const char *name)
{
	struct region *region;

	assert_int_equal(binaries_find_runtime_region(binaries, 0, name, "app.js", &region), 0);
	assert_non_null(region);
	region->was_on_stack = true;
	return region->id;
}

static void the_numbers_of_idle_functions_are_reused(void **)
{
	CLEANUP(binaries_close) struct binaries binaries = {};
	uint32_t steady, first;

	assert_int_equal(binaries_reserve_regions(&binaries), 0);
	steady = show(&binaries, "steady");
	first = show(&binaries, "first");
	for (int i = 0; i < 3 * REGION_LIMIT; i++) {
		char name[16];

		snprintf(name, sizeof(name), "f%d", i);
		show(&binaries, name);
		assert_int_equal(show(&binaries, "steady"), steady);
		assert_int_equal(binaries_evict(&binaries, 0, i % 100 == 0), 0);
		if (i == 500)
			assert_non_null(binaries_runtime_region(&binaries, first));
	}
	assert_null(binaries_runtime_region(&binaries, first));
	assert_in_range(binaries.regions.all.count, 1, 1200);
	assert_int_equal(binaries.past_limit, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(engines_are_known_by_file_or_function),
		cmocka_unit_test(a_missed_function_gets_its_runtime_s_prefix),
		cmocka_unit_test(the_numbers_of_idle_functions_are_reused),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

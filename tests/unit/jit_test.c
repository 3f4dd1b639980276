#include "base/cleanup.h"
#include "sample.h"
#include "stacks/jit_inlining.h"
#include "stacks/jit_label.h"
#include "stacks/jit_reuse.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static size_t room;

static struct perf_map new_map(void)
{
	room = 1 << 20;
	return (struct perf_map){.room = &room};
}

static void append(struct perf_map *map, int fd, const char *text)
{
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	assert_int_equal(perf_map_read(map, fd), 0);
}

static const char *label_at(const struct perf_map *map, uint64_t address)
{
	const struct perf_symbol *symbol = perf_map_find(map, address);

	return symbol ? symbol->label : "";
}

static void bad_lines_are_counted_and_skipped(void **)
{
	CLEANUP(perf_map_free) struct perf_map map = new_map();
	AUTO_CLOSE int fd = memfd_create("map", 0);

	append(&map, fd,
	       "100 10 plain name\r\n0x0200\t0x10 \033[2Jodd\n\n300 0 empty\n"
	       "text\n400 10\n-500 10 negative\nffffffffffffffff 10 wraps\n1ffffffffffffffff 1 long\n");
	assert_string_equal(label_at(&map, 0x10f), "plain name");
	assert_string_equal(label_at(&map, 0x110), "");
	assert_string_equal(label_at(&map, 0x200), "\033[2Jodd");
	assert_string_equal(label_at(&map, UINT64_MAX), "");
	assert_int_equal(map.count, 2);
	assert_int_equal(map.bad_lines, 5);
}

static void a_line_counts_once_it_is_whole(void **)
{
	CLEANUP(perf_map_free) struct perf_map map = new_map();
	AUTO_CLOSE int fd = memfd_create("map", 0);

	append(&map, fd, "100 10 fir");
	assert_int_equal(map.count, 0);
	append(&map, fd, "st\n200 10 ");
	assert_string_equal(label_at(&map, 0x100), "first");
	dprintf(fd, "%0200000d", 0);
	append(&map, fd, "300 10 still that line\n400 10 last\n");
	assert_int_equal(strlen(label_at(&map, 0x200)), PERF_MAP_LINE_ROOM - sizeof("200 10 "));
	assert_string_equal(label_at(&map, 0x400), "last");
	assert_int_equal(map.count, 3);
}

static void later_code_replaces_what_it_overlaps(void **)
{
	CLEANUP(perf_map_free) struct perf_map map = new_map();
	AUTO_CLOSE int fd = memfd_create("map", 0);

	append(&map, fd, "100 10 a\n110 10 b\n120 10 c\n");
	perf_map_find(&map, 0x120)->is_used = true;
	append(&map, fd, "108 10 d\n120 10 c\n");
	assert_string_equal(label_at(&map, 0x100), "");
	assert_string_equal(label_at(&map, 0x110), "d");
	assert_false(map.has_reused_code);
	append(&map, fd, "120 8 e\n");
	assert_true(map.has_reused_code);
}

static void a_rewritten_map_is_read_from_its_start(void **)
{
	CLEANUP(perf_map_free) struct perf_map map = new_map();
	AUTO_CLOSE int fd = memfd_create("map", 0);

	append(&map, fd, "100 10 old\n");
	lseek(fd, 0, SEEK_SET);
	append(&map, fd, "100 10 new\n200 10 more\n");
	assert_string_equal(label_at(&map, 0x100), "new");
	assert_int_equal(map.count, 2);
}

static void a_huge_map_takes_bounded_time_and_memory(void **)
{
	struct perf_map map = new_map();
	AUTO_CLOSE int fd = memfd_create("map", 0);

	lseek(fd, 1LL << 40, SEEK_SET);
	append(&map, fd, "\n1 1 newest\n");
	assert_string_equal(label_at(&map, 1), "newest");
	assert_true(TAKE_OR(map.is_partial, false));
	for (int i = 2; i < 20000; i++)
		dprintf(fd, "%x 1 name\n", i);
	append(&map, fd, "1 1 unfit\n");
	assert_true(map.is_partial);
	assert_string_equal(label_at(&map, 1), "");
	perf_map_free(&map);
	assert_int_equal(room, 1 << 20);
}

static void labels_become_plain_names(void **)
{
	static const char *const CASES[][2] = {
		{"JS:*'total /srv/cart.js:12:7", "total||/srv/cart.js|12"},
		{"JS:o+total file:///srv/my app/cart.mjs:12:7", "total||/srv/my app/cart.mjs|12"},
		{"JS:^open node:fs:5:1", "open||node:fs|5"},
		{"LazyCompile:~get size /a.js:3", "get size||/a.js|3"},
		{"JS:~ /srv/a.js:4:94", "(anonymous a.js:4)||/srv/a.js|4"},
		{"JS:", "(anonymous :0)|||0"},
		{"long com.shop.Cart.total(int, java.lang.String)", "Cart.total|com.shop||0"},
		{"void Main.<init>()", "Main.<init>|||0"},
		{"void a.B$$Lambda$14/0x0000000800c03000.run()", "B$$Lambda$14.run|a||0"},
		{"StubRoutines (1)", "StubRoutines (1)|||0"},
		{"Script::run(int)", "Script::run(int)|||0"},
		{"a (b.c)", "a (b.c)|||0"},
	};

	for (size_t i = 0; i < LENGTH(CASES); i++) {
		struct jit_names names;
		struct runtime_frame frame = jit_label_parse(CASES[i][0], &names);
		char text[200];

		snprintf(text, sizeof(text), "%s|%s|%s|%u", frame.name, frame.module ?: "",
			 frame.source ?: "", frame.line);
		assert_string_equal(text, CASES[i][1]);
	}
}

static void a_method_matches_with_or_without_its_classes(void **)
{
	static const char *const MATCHING[] = {"total", "to*", "Cart.total", "Shop$Cart.*",
					       "com.shop.*"};
	static const char *const OTHERS[] = {"Cart", "art.total", "otal", "shop"};
	const struct runtime_frame method = {"Shop$Cart.total", .module = "com.shop"};

	for (size_t i = 0; i < LENGTH(MATCHING); i++)
		assert_true(runtime_name_matches(&JIT_RUNTIME, MATCHING[i], &method));
	for (size_t i = 0; i < LENGTH(OTHERS); i++)
		assert_false(runtime_name_matches(&JIT_RUNTIME, OTHERS[i], &method));
}

/* Removes the file. */
static void expect_problem(struct jit_process *process, const char *problem)
{
	assert_int_equal(jit_process_read_map(process), 0);
	assert_string_equal(process->problem ?: "", problem);
	assert_int_equal(process->map.count, !*problem);
	assert_int_equal(unlinkat(process->tmp, "perf-7.map", 0), 0);
}

static void only_the_process_s_own_regular_file_is_read(void **)
{
	char path[] = "/tmp/regionstat-test-XXXXXX";
	AUTO_CLOSE int tmp = open(mkdtemp(path) ?: "", O_PATH),
		       fd = tmp < 0 ? -1 : openat(tmp, "map", O_CREAT | O_WRONLY, 0600);
	struct jit_process process = {.tmp = tmp, .map = new_map()};

	if (fd < 0) {
		fail();
		return;
	}
	assert_true(jit_process_identify(getpid(), &process));
	process.own_pid = 7;
	dprintf(fd, "100 10 name\n");
	assert_int_equal(symlinkat("map", tmp, "perf-7.map"), 0);
	expect_problem(&process, "is not a regular file");
	assert_int_equal(mkfifoat(tmp, "perf-7.map", 0600), 0);
	expect_problem(&process, "is not a regular file");

	assert_int_equal(fchown(fd, geteuid() ?: 12345, -1), 0);
	process.uid = 54321;
	assert_int_equal(linkat(tmp, "map", tmp, "perf-7.map", 0), 0);
	expect_problem(&process, "belongs to another user");

	process.uid = geteuid() ?: 12345;
	futimens(fd, (struct timespec[]){{}, {.tv_sec = time(nullptr) - 3600}});
	assert_int_equal(linkat(tmp, "map", tmp, "perf-7.map", 0), 0);
	expect_problem(&process, "is older than the process");

	futimens(fd, nullptr);
	assert_int_equal(renameat(tmp, "map", tmp, "perf-7.map"), 0);
	expect_problem(&process, "");
	perf_map_free(&process.map);
	assert_int_equal(rmdir(path), 0);
}

static bool may_be_inlined(enum engine engine, char *option, uint64_t address)
{
	struct jit_process process = {
		.engine = engine, .options = {&option, .count = 1}, .map = new_map()};
	AUTO_CLOSE int fd = memfd_create("map", 0);
	bool may;

	append(&process.map, fd,
	       "10000 3000 int a.B.large()\n20000 3000 int a.B.varied()\n30000 100 int a.B.varied(int)\n"
	       "40000 23c Builtin:InterpreterEntryTrampolineForProfiling\n"
	       "50000 100 JS:*'large /a.js:1:1\n51000 1cd JS:~large /a.js:1:1\n"
	       "60000 3000 JS:*small /a.js:2:1\n64000 1cc JS:~small /a.js:2:1\n65000 23c JS:~small /a.js:2:1\n");
	may = jit_may_be_inlined(&process, perf_map_find(&process.map, address));
	perf_map_free(&process.map);
	lookup_free(&process.sizes.functions);
	return may;
}

static void only_size_or_options_rule_inlining_out(void **)
{
	assert_false(may_be_inlined(ENGINE_HOTSPOT, "", 0x10000));
	assert_true(may_be_inlined(ENGINE_HOTSPOT, "-XX:FreqInlineSize=9000", 0x10000));
	assert_true(may_be_inlined(ENGINE_HOTSPOT, "", 0x20000));
	assert_false(may_be_inlined(ENGINE_HOTSPOT, "-XX:-Inline", 0x30000));
	assert_false(
		may_be_inlined(ENGINE_HOTSPOT, "-XX:CompileCommand=dontinline,a.*::*", 0x30000));
	assert_false(may_be_inlined(ENGINE_HOTSPOT, "-XX:CompileCommand=dontinline,a/B.varied",
				    0x30000));
	assert_true(
		may_be_inlined(ENGINE_HOTSPOT, "-XX:CompileCommand=dontinline,a.C::*", 0x30000));
	assert_false(may_be_inlined(ENGINE_NODE, "", 0x50000));
	assert_true(may_be_inlined(ENGINE_NODE, "--max-inlined-bytecode-size=900", 0x50000));
	assert_true(may_be_inlined(ENGINE_NODE, "--no-turbo-inlining", 0x60000));
	assert_true(may_be_inlined(ENGINE_NONE, "", 0x10000));
}

/* A walk for each question would take minutes. */
static void inlining_is_judged_in_linear_time(void **)
{
	constexpr uint64_t METHODS = 50'000;
	constexpr uint64_t SIZE = 0x3000;
	struct jit_process process = {.engine = ENGINE_HOTSPOT, .map = new_map(), .tmp = -1};
	AUTO_CLOSE int fd = memfd_create("map", 0);
	clock_t began = clock();

	room = 64 << 20;
	for (uint64_t i = 1; i <= METHODS; i++)
		dprintf(fd, "%lx %lx void A.m%lu()\n", i * SIZE, SIZE, i);
	append(&process.map, fd, "");
	for (uint64_t i = 1; i <= METHODS; i++)
		assert_false(jit_may_be_inlined(&process, perf_map_find(&process.map, i * SIZE)));
	assert_true(clock() - began < 10 * CLOCKS_PER_SEC);
	append(&process.map, fd, "100 10 void A.m1(int)\n");
	assert_true(jit_may_be_inlined(&process, perf_map_find(&process.map, SIZE)));
	jit_process_free(&process, &(tmp_directories){});
}

static void *map_code(void *at, size_t size, int protection, int fd)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): as a JVM's code cache is. */
	void *code = mmap(at, size, PROT_READ | protection,
			  MAP_PRIVATE | (at ? MAP_FIXED : 0) | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	assert_ptr_not_equal(code, MAP_FAILED);
	return code;
}

static void only_anonymous_code_is_read(void **)
{
	struct jit_process process = {getpid(), .engine = ENGINE_HOTSPOT, .map = new_map(),
				      .tmp = -1};
	AUTO_CLOSE int fd = memfd_create("map", 0);
	AUTO_CLOSE int file = memfd_create("code", 0);
	size_t page = getpagesize();
	char *code = map_code(nullptr, 6 * page, PROT_EXEC, -1);

	/* Pages 0 and 1 are two mappings of code, 2 is data, 3 and 4 are code, and 5 is a file. */
	assert_int_equal(ftruncate(file, (off_t)page), 0);
	map_code(code + page, page, PROT_EXEC | PROT_WRITE, -1);
	map_code(code + 2 * page, page, PROT_WRITE, -1);
	map_code(code + 5 * page, page, PROT_EXEC, file);
	dprintf(fd, "%p %zx void A.a()\n%p %zx void A.b()\n%p %zx void A.c()\n", code, 2 * page,
		code + 2 * page, page, code + 4 * page, 2 * page);
	append(&process.map, fd, "");
	jit_reuse_note_code(&process);
	assert_non_null(perf_map_find(&process.map, (uintptr_t)code)->sample);
	assert_null(perf_map_find(&process.map, (uintptr_t)code + 2 * page)->sample);
	assert_null(perf_map_find(&process.map, (uintptr_t)code + 4 * page)->sample);

	/* A file that takes the code's place is not read either. */
	assert_int_equal(write(file, memset(code + 2 * page, 1, page), page), page);
	map_code(code, page, PROT_EXEC, file);
	process.batch++;
	jit_reuse_find(&process, (uintptr_t)code);
	assert_false(process.has_replaced_code);
	jit_process_free(&process, &(tmp_directories){});
	munmap(code, 6 * page);
}

static void write_code(uint8_t *code, size_t size, unsigned short seed)
{
	unsigned short state[3] = {seed, seed, seed};

	for (size_t i = 0; i < size; i++)
		code[i] = (uint8_t)nrand48(state);
}

static void a_method_that_is_overwritten_loses_its_name(void **)
{
	uint8_t (*code)[2048] = map_code(nullptr, 3 * sizeof(*code), PROT_EXEC | PROT_WRITE, -1);
	struct jit_process process = {getpid(), .engine = ENGINE_HOTSPOT, .map = new_map()};
	AUTO_CLOSE int fd = memfd_create("map", 0);

	for (int i = 0; i < 3; i++) {
		write_code(code[i], sizeof(*code), i);
		dprintf(fd, "%p %zx void A.m%d()\n", code[i], sizeof(*code), i);
	}
	append(&process.map, fd, "");
	jit_reuse_note_code(&process);
	perf_map_find(&process.map, (uintptr_t)code[2])->is_used = true;

	for (size_t call = 0; call < sizeof(*code); call += 32)
		write_code(code[0] + call, 12, 7);
	write_code(code[1] + 700, 256, 8);
	write_code(code[2], sizeof(*code), 9);
	process.batch++;
	assert_non_null(jit_reuse_find(&process, (uintptr_t)code[0]));
	assert_false(process.has_replaced_code);
	assert_null(jit_reuse_find(&process, (uintptr_t)code[1] + 800));
	assert_true(process.has_replaced_code);
	assert_false(process.map.has_reused_code);
	jit_reuse_check_used(&process);
	assert_true(process.map.has_reused_code);
	assert_int_equal(process.map.count, 1);
	perf_map_free(&process.map);
	ARRAY_FREE(&process.code);
	assert_int_equal(room, 1 << 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_lines_are_counted_and_skipped),
		cmocka_unit_test(a_line_counts_once_it_is_whole),
		cmocka_unit_test(later_code_replaces_what_it_overlaps),
		cmocka_unit_test(a_rewritten_map_is_read_from_its_start),
		cmocka_unit_test(a_huge_map_takes_bounded_time_and_memory),
		cmocka_unit_test(labels_become_plain_names),
		cmocka_unit_test(a_method_matches_with_or_without_its_classes),
		cmocka_unit_test(only_the_process_s_own_regular_file_is_read),
		cmocka_unit_test(only_size_or_options_rule_inlining_out),
		cmocka_unit_test(inlining_is_judged_in_linear_time),
		cmocka_unit_test(only_anonymous_code_is_read),
		cmocka_unit_test(a_method_that_is_overwritten_loses_its_name),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

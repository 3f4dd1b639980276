#include "output/output.h"
#include "output/text.h"
#include "sample.h"

#include <fcntl.h>
#include <glob.h>
#include <json.h>
#include <string.h>
#include <sys/stat.h>

static int enter_directory(void **state)
{
	*state = strdup("/tmp/regionstat-output-XXXXXX");
	return !*state || !mkdtemp(*state) || chdir(*state);
}

/* Fails if anything but the test's own two files is left. */
static int leave_directory(void **state)
{
	AUTO_FREE char *directory = *state;

	unlink("out.JSON");
	unlink("link");
	return chdir("/") || rmdir(directory);
}

static const char *content(const char *path, char buffer[BUFSIZ])
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK);
	ssize_t length = read(fd, buffer, BUFSIZ - 1);

	buffer[length > 0 ? length : 0] = '\0';
	return buffer;
}

static size_t count_of(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static void any_bytes_become_text(void **state)
{
	AUTO_FREE char *printable = text_printable("é\x1b\xff\xc0\x80\xed\xa0\x80\xc2\x9b\xe2\x82");
	AUTO_FREE char *valid = text_valid("\n\xff");

	(void)state;
	assert_string_equal(printable, "é\\x1b\\xff\\xc0\\x80\\xed\\xa0\\x80\\xc2\\x9b\\xe2\\x82");
	assert_string_equal(valid, "\n\\xff");
}

static void json_has_the_promised_shape(void **state)
{
	static const char *const expected[][2] = {
		{"/schema", "1"},
		{"/events/5/available", "false"},
		{"/events/5/reason", "\"no PMU\""},
		{"/processes/0/total/minor-faults", "88"},
		{"/processes/0/outside/cycles", "null"},
		{"/regions/0/name", "\"f\\\\xff\\n\""},
		{"/regions/0/pid", "812"},
		{"/regions/0/calls", "10"},
		{"/regions/0/coverage", "0.1"},
		{"/regions/0/total/minor-faults", "3"},
		{"/regions/0/estimated/total/minor-faults", "30"},
		{"/regions/0/error/calls", "0.25"},
		{"/regions/0/error/total/minor-faults", "0.25"},
		{"/regions/0/error/total/major-faults", "0"},
		{"/regions/0/error/total/cycles", "null"},
		{"/regions/0/estimated/total/wall-time", "185000"},
		{"/regions/0/latency_ns/p50", "1850"},
		{"/regions/0/latency_ns/p90", "null"},
		{"/regions/0/latency_ns/max", "10000000"},
		{"/regions/1/error/calls", "null"},
		{"/regions/1/coverage", "null"},
		{"/regions/2/coverage", "1.0"},
		{"/regions/2/key", "\"(unreadable)\""},
		{"/lost", "{}"},
	};
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_FREE char *text = nullptr;
	json_object *document, *value;

	(void)state;
	sample_process(&snapshot, 812, "app", 88);
	sample_estimate(&snapshot, sample_region(&snapshot, 812, "f\xff\n", 10, 1850, 3), 10, 0.25F)
		->longest_wait_ns = LONG_WAIT_NS;
	sample_bounds(&snapshot, sample_region(&snapshot, 812, "g", 1, 2, 0));
	sample_region(&snapshot, 812, "h", 1, 1, 0)->key.kind = KEY_UNREADABLE;
	text = sample_render(&snapshot, "Json", nullptr, 0);
	document = json_tokener_parse(text);
	for (size_t i = 0; i < LENGTH(expected); i++) {
		assert_int_equal(json_pointer_get(document, expected[i][0], &value), 0);
		assert_string_equal(json_object_to_json_string_ext(value, 0), expected[i][1]);
	}
	json_object_put(document);
}

static void csv_cells_are_quoted_and_never_formulas(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_FREE char *text = nullptr;

	(void)state;
	sample_region(&snapshot, 1, "=cmd(\"a\",b)\r\n", 2, 5, 3)->key =
		(struct key){KEY_VALUE, strdup("-12")};
	sample_region(&snapshot, 1, "-1+1", 1, 1, 0);
	text = sample_render(&snapshot, "csv", nullptr, 0);
	assert_has(text, "\r\nregion,\"'=cmd(\"\"a\"\",b)\\x0d\\x0a\",/bin/app,-12,value,1,");
	assert_has(text, "\r\nregion,'-1+1,");
	assert_has(text, ",10,10,3,0,0,,10,");
	assert_int_equal(count_of(text, "\n"), 3);
}

static void csv_has_the_best_figures_and_their_errors(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_FREE char *text = nullptr;

	(void)state;
	sample_estimate(&snapshot, sample_region(&snapshot, 1, "f", 2, 5, 3), 10, 0.25F);
	text = sample_render(&snapshot, "csv", nullptr, 0);
	assert_has(text, ",lost,estimated.calls,estimated.wall-time,");
	assert_has(text, ",20,100,100,30,0,0,,100,100,30,0,0,,0.25,0.25,0.25,0.25,0,0,,");
}

static void intervals_repeat_neither_header_nor_notes(void **state)
{
	static const char *const once[][2] = {{"csv", "kind,name"}, {"table", "Not available"}};
	AUTO_SNAPSHOT snapshot = sample_random(1);
	struct error error = {};

	(void)state;
	for (size_t i = 0; i < LENGTH(once); i++) {
		AUTO_FREE char *text = nullptr;
		size_t size;
		AUTO_FCLOSE FILE *stream = open_memstream(&text, &size);
		struct output_options options = {
			.stream = stream, .format = once[i][0], .intervals = true};
		struct output *output;

		assert_int_equal(output_open(&options, &output, &error), 0);
		for (snapshot.interval = 1; snapshot.interval <= 3; snapshot.interval++)
			assert_int_equal(output_write(output, &snapshot, &error), 0);
		assert_int_equal(output_close(output, &error), 0);
		assert_int_equal(count_of(text, once[i][1]), 1);
		assert_int_equal(count_of(text, "map full"), 3);
	}
}

static void a_file_is_replaced_only_by_a_result(void **state)
{
	struct output_options options = {.path = "link", .format = "json"};
	AUTO_CLOSE int old = open("out.JSON", O_WRONLY | O_CREAT, 0600);
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct error error = {};
	struct output *output;
	char buffer[BUFSIZ];
	struct stat about;
	glob_t hidden;

	(void)state;
	assert_int_equal(write(old, "old", 3), 3);
	assert_int_equal(symlink("out.JSON", "link"), 0);
	assert_int_equal(output_open(&options, &output, &error), 0);
	assert_int_equal(glob(".[!.]*", 0, nullptr, &hidden), GLOB_NOMATCH);
	assert_int_equal(output_close(output, &error), 0);
	assert_string_equal(content("out.JSON", buffer), "old");
	assert_int_equal(output_open(&options, &output, &error), 0);
	assert_int_equal(output_write(output, &snapshot, &error), 0);
	assert_int_equal(output_close(output, &error), 0);
	assert_has(content("out.JSON", buffer), "\"schema\": 1");
	assert_int_equal(stat("out.JSON", &about), 0);
	assert_int_equal(about.st_mode & ACCESSPERMS, 0600);
}

static void intervals_can_be_read_as_they_come(void **state)
{
	struct output_options options = {.path = "out.JSON", .intervals = true};
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct error error = {};
	struct output *output;
	char buffer[BUFSIZ];

	(void)state;
	assert_int_equal(output_open(&options, &output, &error), 0);
	for (size_t lines = 1; lines <= 2; lines++) {
		assert_int_equal(output_write(output, &snapshot, &error), 0);
		assert_int_equal(count_of(content("out.JSON", buffer), "\n"), lines);
		assert_int_equal(count_of(buffer, "}\n"), lines);
	}
	assert_int_equal(output_close(output, &error), 0);
}

static void a_fifo_is_written_and_not_replaced(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_CLOSE int reader = -1;
	struct error error = {};
	struct output *output;
	char buffer[BUFSIZ] = "";

	(void)state;
	assert_int_equal(mkfifo("link", 0600), 0);
	reader = open("link", O_RDONLY | O_NONBLOCK);
	assert_int_equal(output_open(&(struct output_options){.path = "link"}, &output, &error), 0);
	assert_int_equal(output_write(output, &snapshot, &error), 0);
	assert_int_equal(output_close(output, &error), 0);
	assert_true(read(reader, buffer, sizeof(buffer) - 1) > 0);
	assert_has(buffer, "2.00s elapsed");
}

static void failures_name_their_cause(void **state)
{
	static const struct {
		struct output_options options;
		bool opens;
		const char *message;
	} cases[] = {
		{{.path = "no/such.json"}, false, "cannot write no/such.json: No such file"},
		{{.path = "."}, false, "Is a directory"},
		{{.format = "xml"}, false, "unknown format 'xml'\n the formats are: table, json"},
		{{.path = "/dev/full"}, true, "No space left"},
		{{.path = "/dev/null", .sort = "minor-fault"}, true, "did you mean: minor-faults"},
	};
	AUTO_SNAPSHOT snapshot = sample_empty();

	(void)state;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct error error = {};
		struct output *output;

		assert_int_equal(!output_open(&cases[i].options, &output, &error), cases[i].opens);
		if (cases[i].opens)
			assert_true(output_write(output, &snapshot, &error) < 0);
		assert_has(error.text, cases[i].message);
		assert_int_equal(output_close(output, &error), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(any_bytes_become_text, enter_directory,
						leave_directory),
		cmocka_unit_test_setup_teardown(json_has_the_promised_shape, enter_directory,
						leave_directory),
		cmocka_unit_test_setup_teardown(csv_cells_are_quoted_and_never_formulas,
						enter_directory, leave_directory),
		cmocka_unit_test(csv_has_the_best_figures_and_their_errors),
		cmocka_unit_test_setup_teardown(intervals_repeat_neither_header_nor_notes,
						enter_directory, leave_directory),
		cmocka_unit_test_setup_teardown(a_file_is_replaced_only_by_a_result,
						enter_directory, leave_directory),
		cmocka_unit_test_setup_teardown(intervals_can_be_read_as_they_come, enter_directory,
						leave_directory),
		cmocka_unit_test_setup_teardown(a_fifo_is_written_and_not_replaced, enter_directory,
						leave_directory),
		cmocka_unit_test_setup_teardown(failures_name_their_cause, enter_directory,
						leave_directory),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

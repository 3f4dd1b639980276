#include "model/figures.h"
#include "output/json/read.h"
#include "sample.h"

#include <string.h>

#define EVENTS "\"events\":[{\"name\":\"wall-time\",\"unit\":\"ns\"}]"
#define WITH_REGION(members)                                                                       \
	"{\"schema\":1,\"elapsed_ns\":5," EVENTS ",\"processes\":[],\"regions\":[{\"name\":\"f\"," \
	"\"completed\":1,\"total\":{\"wall-time\":9}," members "}]}"

struct received {
	struct snapshot last;
	size_t count;
	struct error error;
};

static void received_free(struct received *received)
{
	snapshot_free(&received->last);
}

#define AUTO_RECEIVED CLEANUP(received_free) struct received

static int receive(struct snapshot *snapshot, void *context, struct error *error)
{
	struct received *received = context;

	(void)error;
	snapshot_free(&received->last);
	received->last = TAKE_OR(*snapshot, (struct snapshot){});
	received->count++;
	return 0;
}

static int read_bytes(const char *text, size_t size, struct received *received)
{
	AUTO_FCLOSE FILE *stream = fmemopen((char *)text, size, "r");

	return json_read(stream, "f.json", receive, received, &received->error);
}

static void a_round_trip_loses_nothing(void **state)
{
	static const char *const formats[] = {"json", "table", "csv"};

	(void)state;
	for (unsigned seed = 0; seed < 150; seed++) {
		AUTO_SNAPSHOT snapshot = sample_random(seed);
		AUTO_FREE char *saved = nullptr, *expected = nullptr, *actual = nullptr;
		AUTO_RECEIVED received = {};

		if (seed % 2)
			assert_int_equal(snapshot_group(&snapshot, BY_REGION), 0);
		saved = sample_render(&snapshot, "json", nullptr, 0);
		assert_int_equal(read_bytes(saved, strlen(saved), &received), 0);
		expected = sample_render(&snapshot, formats[seed % 3], nullptr, 0);
		actual = sample_render(&received.last, formats[seed % 3], nullptr, 0);
		assert_string_equal(actual, expected);
	}
}

static void reads_rows_across_its_buffers_edges(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	AUTO_RECEIVED received = {};
	AUTO_FREE char *saved = nullptr, *again = nullptr;

	(void)state;
	for (pid_t pid = 1; pid <= 3000; pid++)
		sample_region(&snapshot, pid, "größe", pid, pid, pid);
	saved = sample_render(&snapshot, "json", nullptr, 0);
	assert_int_equal(read_bytes(saved, strlen(saved), &received), 0);
	again = sample_render(&received.last, "json", nullptr, 0);
	assert_true(!strcmp(saved, again));
}

static void takes_marks_line_ends_any_order_and_unknown_members(void **state)
{
	static const char text[] = "\xef\xbb\xbf" WITH_REGION(
		"\"calls\":1") "\r\n\xef\xbb\xbf"
			       "{\r\n\"regions\":[{\"name\":\"g\",\"calls\":2e3,\"completed\":0,\"total\":{},\"coverage\":0.25,\"later\":[]}],"
			       "\"processes\":[],\"elapsed_ns\":1," EVENTS ",\"schema\":1}\r\n";
	AUTO_RECEIVED received = {};

	(void)state;
	assert_int_equal(read_bytes(text, strlen(text), &received), 0);
	assert_int_equal(received.count, 2);
	assert_int_equal(received.last.regions.items->estimated.calls.value, 8000);
	assert_true(count_at(received.last.regions.items->total, 0).value == COUNT_UNKNOWN);
}

static void rows_of_release_0_1_get_errors_and_bounds(void **state)
{
	AUTO_SNAPSHOT scaled = sample_read(WITH_REGION(
		"\"calls\":10,\"coverage\":0.1,\"estimated\":{\"calls\":100,\"total\":{\"wall-time\":null},\"self\":{}}"));
	AUTO_SNAPSHOT unknown = sample_read(WITH_REGION("\"calls\":10,\"coverage\":null"));
	AUTO_SNAPSHOT brief = sample_read(WITH_REGION(
		"\"calls\":1,\"too_short\":true,\"subtracted_ns\":100,\"latency_ns\":{\"min\":9,\"max\":9,\"buckets\":[[9,1]]}"));

	(void)state;
	assert_true(region_calls(scaled.regions.items).value == 100);
	assert_float_equal(figure_error(region_calls(scaled.regions.items)), 15, 1e-3);
	assert_true(region_total(scaled.regions.items, 0).value == 9);
	assert_true(region_total(scaled.regions.items, 0).at_least);
	assert_true(region_calls(unknown.regions.items).at_least);
	assert_false(region_is_estimated(brief.regions.items));
	assert_float_equal(figure_error(region_total(brief.regions.items, 0)), 75, 1e-3);
}

static void an_error_without_its_parts_is_noise(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_read(WITH_REGION(
		"\"calls\":1,\"estimated\":{\"calls\":50,\"total\":{\"wall-time\":400}},\"error\":{\"calls\":0.2,\"total\":{\"wall-time\":0.1}}"));

	(void)state;
	assert_float_equal(region_calls(snapshot.regions.items).noise, 10, 1e-3);
	assert_float_equal(region_total(snapshot.regions.items, 0).noise, 40, 1e-3);
}

static void names_the_cause_of_a_refusal(void **state)
{
	static const char *const cases[][2] = {
		{" \n", "f.json: the file is empty"},
		{"kind,name\r\n", "not a regionstat result"},
		{"[1]", "not a regionstat result"},
		{"{\"name\":\"left-pad\"}", "not a regionstat result"},
		{"{\"schema\":2,\"events\":7}", "newer regionstat, in format 2"},
		{"{\"schema\":1,\"changes\":[]}", "no \"events\""},
		{"{\"schema\":1,\"events\":[]}", "does not start with wall-time"},
		{"{\"schema\":1," EVENTS ",\"regions\":[]," EVENTS "}", "\"events\" appears twice"},
		{"{\"schema\":1,}", "damaged: invalid JSON at byte 12"},
		{WITH_REGION("\"calls\":-1"), "regions[0].calls is not a whole number"},
		{WITH_REGION("\"calls\":1e30"), "regions[0].calls is too large"},
		{WITH_REGION("\"open\":1"), "regions[0].calls is missing"},
		{WITH_REGION("\"calls\":1,\"coverage\":2"), "coverage is not a share"},
		{WITH_REGION("\"calls\":1,\"total_bias\":{\"wall-time\":-1}"), "has an error that"},
		{WITH_REGION("\"calls\":1") "\n{\"sche", "f.json, result 2: cut short"},
	};

	(void)state;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		AUTO_RECEIVED received = {};

		assert_true(read_bytes(cases[i][0], strlen(cases[i][0]), &received) < 0);
		assert_has(received.error.text, cases[i][1]);
	}
}

static void a_file_cut_anywhere_is_said_to_be_cut(void **state)
{
	AUTO_SNAPSHOT snapshot = sample_random(5);
	AUTO_FREE char *saved = sample_render(&snapshot, "json", nullptr, 0);

	(void)state;
	for (size_t size = 1; size < strlen(saved) - 1; size += 1 + size / 300) {
		AUTO_RECEIVED received = {};

		assert_true(read_bytes(saved, size, &received) < 0);
		assert_has(received.error.text, "cut short");
	}
}

static void a_damaged_file_is_refused_or_can_be_shown(void **state)
{
	static const char *const formats[] = {"json", "table", "csv", "markdown", "html"};
	static const char *const pieces[] = {"null", "[]",   "{}",   "0",
					     "\"\"", "1e19", "true", "[[]]"};
	size_t shown = 0;

	(void)state;
	for (unsigned round = 0; round < 1000; round++) {
		AUTO_SNAPSHOT snapshot = sample_random(round);
		AUTO_FREE char *saved = sample_render(&snapshot, "json", nullptr, 0),
			       *damaged = nullptr;
		unsigned seed = round;
		const char *colon = strstr(saved + (size_t)rand_r(&seed) % strlen(saved), "\":");
		AUTO_RECEIVED received = {};

		/* The member gets another value, and its own goes to a member that nobody reads. */
		assert_true(asprintf(&damaged, "%.*s%s%s%s", colon ? (int)(colon - saved + 2) : 0,
				     saved, pieces[(size_t)rand_r(&seed) % LENGTH(pieces)],
				     ",\"x\":", colon ? colon + 2 : "") > 0);
		if (read_bytes(damaged, strlen(damaged), &received)) {
			assert_has(received.error.text, "f.json: ");
			continue;
		}
		free(sample_render(&received.last, formats[round % LENGTH(formats)], nullptr, 80));
		shown++;
	}
	assert_in_range(shown, 100, 900);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_round_trip_loses_nothing),
		cmocka_unit_test(reads_rows_across_its_buffers_edges),
		cmocka_unit_test(takes_marks_line_ends_any_order_and_unknown_members),
		cmocka_unit_test(rows_of_release_0_1_get_errors_and_bounds),
		cmocka_unit_test(an_error_without_its_parts_is_noise),
		cmocka_unit_test(names_the_cause_of_a_refusal),
		cmocka_unit_test(a_file_cut_anywhere_is_said_to_be_cut),
		cmocka_unit_test(a_damaged_file_is_refused_or_can_be_shown),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

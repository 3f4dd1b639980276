/* The reader of saved results. What it accepts must merge, compare, and survive being saved. */
#include "base/cleanup.h"
#include "model/comparison.h"
#include "output/json/read.h"
#include "output/json/write.h"
#include "output/output.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct received {
	struct output *output;
	struct runs runs;
};

static void require(bool holds)
{
	if (!holds)
		abort();
}

static int read_bytes(const void *data, size_t size, json_receiver *receive, void *context)
{
	AUTO_FCLOSE FILE *stream = fmemopen((void *)data, size, "r");
	struct error error = {};
	int status = json_read(stream, "input", receive, context, &error);

	require(!status || error.text[0]);
	return status;
}

static int save(struct snapshot *snapshot, void *text, struct error *error)
{
	size_t size;
	AUTO_FCLOSE FILE *stream = open_memstream(text, &size);

	(void)error;
	return json_write(stream, snapshot, false);
}

/* Reading may fail: an estimate can outgrow 64 bits, and two stray names can become one. */
static void check_round_trip(struct snapshot *snapshot)
{
	AUTO_FREE char *saved = nullptr, *again = nullptr;

	require(!save(snapshot, &saved, nullptr));
	if (!read_bytes(saved, strlen(saved), save, &again))
		require(!strcmp(saved, again));
}

static int receive(struct snapshot *snapshot, void *context, struct error *error)
{
	struct received *received = context;

	check_round_trip(snapshot);
	return runs_add(&received->runs, snapshot)
		       ?: output_write(received->output, snapshot, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const formats[] = {"table", "json", "csv", "markdown", "html"};
	static const struct limit limit = {"wall-time", 0.1};
	AUTO_FREE char *text = nullptr;
	size_t length;
	AUTO_FCLOSE FILE *stream = open_memstream(&text, &length);
	const struct output_options options = {
		.stream = stream, .format = formats[size % LENGTH(formats)], .sums = true};
	struct comparison comparison = {};
	struct received received = {};
	struct error error = {};

	require(!output_open(&options, &received.output, &error));
	if (read_bytes(data, size, receive, &received)) {
		output_discard(received.output);
	} else {
		if (!comparison_make(&received.runs, &received.runs, &limit, 1, &comparison,
				     &error))
			require(!output_write_comparison(received.output, &comparison, &error));
		require(!comparison.crossed_count);
		require(!output_close(received.output, &error));
		require(!memchr(text, '\x1b', length));
	}
	comparison_free(&comparison);
	runs_free(&received.runs);
	return 0;
}

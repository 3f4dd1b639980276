/* regionstat diff BEFORE AFTER */
#include "cli/commands.h"

#include "base/cleanup.h"
#include "base/ulimits.h"
#include "model/comparison.h"
#include "output/json/read.h"
#include "output/output.h"
#include "output/text.h"

#include <argp.h>
#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
	EXIT_CROSSED = 1,
	OPTION_FORMAT = 256,
	OPTION_FAIL_OVER,
};

struct request {
	struct output_options output;
	const char *paths[2];
	ARRAY(struct limit) limits;
};

/* A raw event has '=' in its name, so the last one counts. Cuts `text` there. */
static bool parse_limit(char *text, struct limit *limit)
{
	char *equals = strrchr(text, '='), *end;

	if (!equals || equals == text || !(isdigit((unsigned char)equals[1]) || equals[1] == '.'))
		return false;
	*limit = (struct limit){text, strtod(equals + 1, &end) / 100};
	if (!isfinite(limit->share) || (*end && strcmp(end, "%") != 0))
		return false;
	*equals = '\0';
	return true;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;
	struct limit limit = {};

	switch (key) {
	case 'o':
		request->output.path = text;
		return 0;
	case OPTION_FORMAT:
		request->output.format = text;
		return 0;
	case OPTION_FAIL_OVER:
		if (!parse_limit(text, &limit))
			argp_error(
				state,
				"--fail-over takes EVENT=PERCENT, as in minor-faults=10%%, not '%s'",
				text);
		return -ARRAY_ADD(&request->limits, limit);
	case ARGP_KEY_ARG:
		if (state->arg_num < LENGTH(request->paths))
			request->paths[state->arg_num] = text;
		return 0;
	case ARGP_KEY_END:
		if (state->arg_num != LENGTH(request->paths))
			argp_error(state, "name two saved results, BEFORE and AFTER");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{"output", 'o', "FILE", 0,
			 "Write to FILE; its extension chooses the format", 0},
			{"format", OPTION_FORMAT, "FORMAT", 0, "table, json, csv, markdown or html",
			 0},
			{"fail-over", OPTION_FAIL_OVER, "EVENT=PERCENT", 0,
			 "Exit with 1 if EVENT, or calls, p50 or p99, rose by more in any region; repeatable",
			 0},
			{},
		},
	.parser = parse_option,
	.args_doc = "BEFORE AFTER",
	.doc = "Compare two saved JSON results: each region by name, for each call. Needs no privilege.\v"
	       "A file may hold several runs, one after another. With three or more on each side, a "
	       "change is told from noise.\n\n"
	       "Examples:\n"
	       "  regionstat diff old.json new.json --fail-over minor-faults=10%\n"
	       "  regionstat diff <(cat old/*.json) <(cat new/*.json) -o change.md",
};

static int receive(struct snapshot *snapshot, void *runs, struct error *error)
{
	return merger_explain(runs_add(runs, snapshot), error);
}

/* Returns the number of regions that crossed a limit, or a negative errno. */
static ssize_t run(const struct request *request, struct error *error)
{
	CLEANUP(runs_free) struct runs before = {}, after = {};
	CLEANUP(comparison_free) struct comparison comparison = {};
	struct output *output;
	int status = output_open(&request->output, &output, error)
		?: json_read_path(request->paths[0], receive, &before, error)
		?: json_read_path(request->paths[1], receive, &after, error)
		?: comparison_make(&before, &after, request->limits.items, request->limits.count, &comparison, error)
		?: output_write_comparison(output, &comparison, error);
	int closed = output_close(output, error);

	if (status || closed)
		return status ?: closed;
	if (comparison.crossed_count)
		text_complain("%s%s crossed a limit of --fail-over",
			      comparison.rows.items->name ?: "the target",
			      comparison.crossed_count > 1 ? " and others" : "");
	return (ssize_t)comparison.crossed_count;
}

int diff_command(int argc, char **argv)
{
	struct request request = {.output.stream = stdout};
	struct error error = {};
	ssize_t crossed;

	argv[0] = "regionstat diff";
	argp_err_exit_status = EXIT_ERROR;
	crossed = -argp_parse(&parser, argc, argv, 0, nullptr, &request) ?: run(&request, &error);
	ARRAY_FREE(&request.limits);
	if (crossed < 0)
		text_complain("%s", error_text(&error, ulimits_explain((int)crossed, &error)));
	return crossed < 0 ? EXIT_ERROR : crossed ? EXIT_CROSSED : EXIT_SUCCESS;
}

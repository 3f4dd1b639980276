/* regionstat diff BEFORE AFTER */
#include "cli/commands.h"

#include "base/cleanup.h"
#include "base/ulimits.h"
#include "cli/output_options.h"
#include "model/comparison.h"
#include "output/json/read.h"
#include "output/text.h"

#include <argp.h>
#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
	EXIT_CROSSED = 1,
	OPTION_FAIL_OVER = 256,
};

struct diff_options {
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
	struct diff_options *options = state->input;
	struct limit limit = {};

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->output;
		return 0;
	case OPTION_FAIL_OVER:
		if (!parse_limit(text, &limit))
			argp_error(
				state,
				"--fail-over takes EVENT=PERCENT, as in minor-faults=10%%, not '%s'",
				text);
		return -ARRAY_ADD(&options->limits, limit);
	case ARGP_KEY_ARG:
		if (state->arg_num < LENGTH(options->paths))
			options->paths[state->arg_num] = text;
		return 0;
	case ARGP_KEY_END:
		if (state->arg_num != LENGTH(options->paths))
			argp_error(state, "name two saved results, BEFORE and AFTER");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{"fail-over", OPTION_FAIL_OVER, "EVENT=PERCENT", 0,
			 "Exit with 1 if EVENT, or calls, p50 or p99, rose by more in any region; repeatable",
			 0},
			{},
		},
	.parser = parse_option,
	.children = (const struct argp_child[]){{.argp = &OUTPUT_PARSER}, {}},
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
static ssize_t run(const struct diff_options *options, struct error *error)
{
	CLEANUP(runs_free) struct runs before = {}, after = {};
	CLEANUP(comparison_free) struct comparison comparison = {};
	struct output *output;
	int status = output_open(&options->output, &output, error)
		?: json_read_path(options->paths[0], receive, &before, error)
		?: json_read_path(options->paths[1], receive, &after, error)
		?: comparison_make(&before, &after, options->limits.items, options->limits.count, &comparison, error)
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
	struct diff_options options = {.output.stream = stdout};
	struct error error = {};
	ssize_t crossed;

	crossed = -argp_parse(&parser, argc, argv, 0, nullptr, &options) ?: run(&options, &error);
	ARRAY_FREE(&options.limits);
	if (crossed < 0)
		text_complain("%s", error_text(&error, ulimits_explain((int)crossed, &error)));
	return crossed < 0 ? EXIT_ERROR : crossed ? EXIT_CROSSED : EXIT_SUCCESS;
}

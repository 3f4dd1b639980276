/* regionstat report FILE... */
#include "cli/commands.h"

#include "base/ulimits.h"
#include "cli/output_options.h"
#include "output/json/read.h"
#include "output/text.h"

#include <argp.h>
#include <string.h>

enum {
	OPTION_SORT = 256,
	OPTION_BY,
};

struct report_options {
	struct output_options output;
	char **paths;
	int path_count;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct report_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->output;
		return 0;
	case OPTION_SORT:
		options->output.sort = text;
		return 0;
	case OPTION_BY:
		options->output.regroups = true;
		for (options->output.by = 0; grouping_words[options->output.by];
		     options->output.by++)
			if (!strcasecmp(grouping_words[options->output.by], text))
				return 0;
		argp_error(state, "--by takes process, thread, comm, region or cgroup, not '%s'",
			   text);
		return EINVAL;
	case ARGP_KEY_ARGS:
		options->paths = state->argv + state->next;
		options->path_count = state->argc - state->next;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "name a file that `regionstat stat -o FILE.json` saved");
		return EINVAL;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{"sort", OPTION_SORT, "EVENT", 0,
			 "Order rows by an event, 'calls' or 'name'", 0},
			{"by", OPTION_BY, "WHAT", 0,
			 "What a row is: process, thread, comm, region or cgroup", 0},
			{},
		},
	.parser = parse_option,
	.children = (const struct argp_child[]){{.argp = &OUTPUT_PARSER}, {}},
	.args_doc = "FILE...",
	.doc = "Show saved JSON results in any format. Needs no privilege.\v"
	       "Intervals, runs and hosts are added up; the rows of several runs merge by region "
	       "unless --by says otherwise. A FILE of - is standard input.\n\n"
	       "Examples:\n"
	       "  regionstat report result.json --sort minor-faults\n"
	       "  regionstat report hosts/*.json -o fleet.html",
};

static int receive(struct snapshot *snapshot, void *output, struct error *error)
{
	return output_write(output, snapshot, error);
}

static int run(const struct report_options *options, struct error *error)
{
	struct output *output;
	int status = output_open(&options->output, &output, error);

	for (int i = 0; !status && i < options->path_count; i++) {
		output_end_run(output);
		status = json_read_path(options->paths[i], receive, output, error);
	}
	if (!status)
		return output_close(output, error);
	output_discard(output);
	return status;
}

int report_command(int argc, char **argv)
{
	struct report_options options = {
		.output = {.stream = stdout, .sums = true, .profiles = true}};
	struct error error = {};
	int status;

	if (argp_parse(&parser, argc, argv, 0, nullptr, &options))
		return EXIT_ERROR;
	status = run(&options, &error);
	if (ulimits_explain(status, &error))
		text_complain("%s", error_text(&error, status));
	return status ? EXIT_ERROR : EXIT_SUCCESS;
}

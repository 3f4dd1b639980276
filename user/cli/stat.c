/* regionstat stat */
#include "cli/stat.h"

#include "cli/commands.h"
#include "cli/sort.h"
#include "cli/stat_advice.h"
#include "cli/stat_sites.h"
#include "output/text.h"
#include "simulate/events.h"
#include "simulate/simulate.h"

#include <string.h>

enum {
	EXIT_ERROR_WITH_COMMAND = 125,
	REPEAT_LIMIT = 100000,
};
enum {
	OPTION_SORT = 0x200,
	OPTION_REPEAT,
};

static const struct argp_option OPTIONS[] = {
	STAT_SIMULATE_OPTIONS,
	{.doc = STAT_OUTPUT_HEADING, .group = OUTPUT_HELP_GROUP},
	{"sort", OPTION_SORT, "EVENT", 0, "order rows by an event, calls or name", 0},
	{"repeat", OPTION_REPEAT, "N", 0,
	 "run COMMAND, or measure for -d, N times; show the mean and spread", 0},
	{},
};

static const char DESCRIPTION[] =
	"Count time, page faults, switches, I/O and hardware events for each process and region.\v"
	"Examples:\n"
	"  regionstat stat -p 812 -r auto -d 10s\n"
	"  regionstat stat -r parse_line -- ./app input.txt\n"
	"  regionstat stat -p 812 -r '*Command' -d 10s --sort minor-faults\n"
	"  regionstat stat -e cache -r start_profiling..end_profiling -- ./app\n"
	"  regionstat stat --simulate -e cache -r lookup -- ./app\n"
	"  regionstat stat --unit postgresql -r usdt:query__start..query__done \\\n"
	"      --split arg0:sql --slowest 10\n"
	"  regionstat stat -a -I 1s";

static error_t parse_repeat(const char *text, struct request_options *measured)
{
	unsigned runs = 1;
	int status = options_parse_count("--repeat", text, REPEAT_LIMIT, &runs, &measured->error);

	measured->request.repeats = runs - 1;
	return -status;
}

error_t stat_parse_option(int key, char *text, struct argp_state *state)
{
	struct stat_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->measured;
		state->child_inputs[1] = &options->output;
		return 0;
	case OPTION_SORT:
		options->output.sort = text;
		return 0;
	case OPTION_SIMULATE:
		options->simulates = true;
		return 0;
	case OPTION_CACHES:
		options->caches = text;
		return 0;
	case OPTION_REPEAT:
		return parse_repeat(text, &options->measured);
	case ARGP_KEY_ARG:
		options->measured.request.command = state->argv + state->next - 1;
		state->next = state->argc;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

struct results {
	const struct request *request;
	struct output *output;
	unsigned count;
};

static int deliver(void *context, struct snapshot *snapshot, struct error *error)
{
	struct results *results = context;

	results->count++;
	return stat_advise_simulation(results->request, snapshot)
		       ?: output_write(results->output, snapshot, error);
}

static void say(void *context, const char *message)
{
	(void)context;
	text_complain("%s", message);
}

static int check_repeat(const struct request *request, struct error *error)
{
	if (request->repeats && request->interval_ns)
		return error_set(error, -EINVAL,
				 "--repeat and -I do not go together: give only one");
	if (request->repeats && !request->command && !request->duration_ns)
		return error_set(error, -EINVAL, "--repeat needs a COMMAND, or -d to end each run");
	return 0;
}

static int run(struct stat_options *options, int *exit_status, struct error *error)
{
	const struct request *request = &options->measured.request;
	struct results results = {.request = request};
	struct error close_error = {};
	int status, closed;

	options->output.stream = request->command ? stderr : stdout;
	options->output.intervals = request->interval_ns;
	options->output.repeats = request->repeats;
	options->output.regroups = request->by != BY_PROCESS;
	options->output.by = request->by;
	status = check_repeat(request, error) ?: sort_check(request->events, options->output.sort, error) ?: output_open(&options->output, &results.output, error);
	if (status)
		return status;
	if (options->simulates)
		status = simulate_run(
			&(struct simulation){request, options->caches, deliver, say, &results},
			exit_status, error);
	else
		status =
			engine_run(request, &(struct sink){deliver, say, stat_show_sites, &results},
				   exit_status, error);
	closed = output_close(results.output, &close_error);
	if (request->repeats && results.count && results.count <= request->repeats)
		text_complain("stopped after run %u of %u%s", results.count, request->repeats + 1,
			      *exit_status > 0 ? ", because the command failed" : "");
	if (closed && !status) {
		*error = close_error;
		*exit_status = -1;
	}
	return status ?: closed;
}

/* A simulation has default events of its own, which -e +LIST adds to. */
static int choose_simulated_events(struct stat_options *options)
{
	typeof(options->measured.event_lists) *lists = &options->measured.event_lists;
	const char *first = lists->count ? lists->items[0] : nullptr;

	if (options->caches && !options->simulates)
		return error_set(&options->measured.error, -EINVAL, "--caches needs --simulate");
	if (!options->simulates || (first && *first != '+'))
		return 0;
	if (!ARRAY_PUSH(lists))
		return -ENOMEM;
	memmove(lists->items + 1, lists->items, (lists->count - 1) * sizeof(*lists->items));
	lists->items[0] = SIMULATED_EVENTS;
	return 0;
}

int stat_error_status(int argc, char *const *argv)
{
	for (int i = 1; i + 1 < argc; i++)
		if (strcmp(argv[i], "--") == 0)
			return EXIT_ERROR_WITH_COMMAND;
	return EXIT_ERROR;
}

int stat_main(const struct argp *parser, struct stat_options *options, int argc, char **argv)
{
	struct error *error = &options->measured.error;
	int status, exit_status = -1;

	request_options_init(&options->measured);
	argp_err_exit_status = stat_error_status(argc, argv);
	status = -argp_parse(parser, argc, argv, ARGP_IN_ORDER, nullptr, options) ?:
		choose_simulated_events(options) ?: request_options_finish(&options->measured) ?: run(options, &exit_status, error);
	if (status)
		text_complain("%s", error_text(error, status));
	if (exit_status < 0)
		exit_status = !status				  ? 0
			      : options->measured.request.command ? EXIT_ERROR_WITH_COMMAND
								  : argp_err_exit_status;
	request_options_free(&options->measured);
	return exit_status;
}

int stat_command(int argc, char **argv)
{
	static const struct argp_child CHILDREN[] = {
		{.argp = &REQUEST_PARSER}, {.argp = &OUTPUT_PARSER}, {}};
	static const struct argp PARSER = {OPTIONS,	stat_parse_option, "[-- COMMAND...]",
					   DESCRIPTION, CHILDREN,	   nullptr,
					   nullptr};
	struct stat_options options = {};

	return stat_main(&PARSER, &options, argc, argv);
}

/* regionstat top */
#include "top/top.h"

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/sort.h"
#include "output/text.h"

enum {
	OPTION_SORT = 0x200
};

struct top_options {
	struct request_options measured;
	const char *sort;
};

static const struct argp_option OPTIONS[] = {
	{.doc = "Screen:", .group = 4},
	{"sort", OPTION_SORT, "EVENT", 0, "start in the order of an event, calls or name", 0},
	{},
};

static const char DESCRIPTION[] =
	"Show the counts of stat live, on a screen. Press h there for the keys.\v"
	"The target is the whole host unless one is given, and the interval 1s.\n\n"
	"Examples:\n"
	"  regionstat top\n"
	"  regionstat top -p 812 -r '*Command' --sort minor-faults\n"
	"  regionstat top --unit nginx -r ngx_http_process_request -I 2s";

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct top_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->measured;
		return 0;
	case OPTION_SORT:
		options->sort = text;
		return 0;
	case ARGP_KEY_ARG:
		return -error_set(
			&options->measured.error, -EINVAL,
			"top needs the terminal for itself, so it cannot run '%s'\n"
			"  start it elsewhere and give -p PID or --comm NAME; or: regionstat stat -I 1s -- COMMAND",
			text);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int fill_in(struct request *request, struct error *error)
{
	if (request->dry_run)
		return error_set(error, -EINVAL,
				 "top has no dry run: use regionstat stat --dry-run");
	request->interval_ns = request->interval_ns ?: NS_PER_S;
	return request->targets.count
		       ? 0
		       : ARRAY_ADD(&request->targets, (struct target){.kind = TARGET_ALL});
}

/* For the key that finds a process's functions. The user's regions may be in no such process. */
static int prepare_auto(const struct request_options *own, struct request_options *automatic)
{
	struct request *request = &automatic->request;
	int status = request_options_set(automatic, "region", "auto")
			     ?: request_options_set(automatic, "all", nullptr);

	ARRAY_EACH(list, &own->event_lists)
		status = status ?: request_options_set(automatic, "event", *list);
	request->by = own->request.by;
	request->interval_ns = own->request.interval_ns;
	request->duration_ns = own->request.duration_ns;
	request->budget = own->request.budget;
	automatic->has_budget = true;
	return status ?: request_options_finish(automatic);
}

int top_command(int argc, char **argv)
{
	static const struct argp_child CHILDREN[] = {{.argp = &REQUEST_PARSER}, {}};
	static const struct argp PARSER = {OPTIONS,  parse_option, nullptr, DESCRIPTION,
					   CHILDREN, nullptr,	   nullptr};
	struct top_options options = {};
	struct request *request = &options.measured.request;
	struct error *error = &options.measured.error;
	struct request_options automatic;
	int status;

	request_options_init(&automatic);
	request_options_init(&options.measured);
	status = -argp_parse(&PARSER, argc, argv, ARGP_IN_ORDER, nullptr, &options)
		?: fill_in(request, error)
		?: request_options_finish(&options.measured)
		?: sort_check(request->events, options.sort, error)
		?: prepare_auto(&options.measured, &automatic)
		?: top_run(request, &automatic.request, options.sort, error);
	if (status)
		text_complain("%s", error_text(error, status));
	request_options_free(&options.measured);
	request_options_free(&automatic);
	return status ? EXIT_ERROR : 0;
}

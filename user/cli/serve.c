/* regionstat serve */
#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/serve_keys.h"
#include "kernel/features.h"
#include "output/text.h"
#include "output/units.h"
#include "serve/server.h"
#include "serve/worker.h"

#include <string.h>

enum {
	OPTION_CHECK = 0x200,
	OPTION_WORKER
};

struct serve_options {
	struct config typed; /* the settings on the command line */
	const char *config_path;
	bool only_checks, is_worker;
};

static const struct argp_option OPTIONS[] = {
	{"config", 'c', "FILE", 0,
	 "an INI file: the long options as keys, a [NAME] for each target", 0},
	{"check", OPTION_CHECK, nullptr, 0, "validate the settings, and exit", 0},
	{"worker", OPTION_WORKER, nullptr, OPTION_HIDDEN, "", 0},
	{},
};

static const char DESCRIPTION[] =
	"Count as stat does, for ever, and serve Prometheus metrics at /metrics.\v"
	"SIGHUP reloads the file. /healthz answers 200 while a target is measured.\n\n"
	"Examples:\n"
	"  regionstat serve --unit redis-server -r '*Command'\n"
	"  regionstat serve -a --listen :9780\n"
	"  regionstat serve --config /etc/regionstat/serve.ini --check";

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct serve_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->typed.top;
		return 0;
	case 'c':
		options->config_path = text;
		return 0;
	case OPTION_CHECK:
		options->only_checks = true;
		return 0;
	case OPTION_WORKER:
		options->is_worker = true;
		return 0;
	case ARGP_KEY_ARG:
		argp_error(state, "serve runs no command, so '%s' is one word too many", text);
		return EINVAL;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int read_plan(void *context, struct server_plan *plan, struct error *error)
{
	const struct serve_options *options = context;
	CLEANUP(config_free) struct config config = {};
	int status;

	if (!options->config_path)
		return settings_make_plan(&options->typed, plan, error);
	status = config_load(options->config_path, &config, error);
	status = status ?: settings_make_plan(&config, plan, error);
	ARRAY_EACH(setting, &options->typed.top.settings) {
		if (strcmp(setting->key, "listen") != 0)
			return error_set(error, -EINVAL,
					 "with --config, --%s belongs in the file, as %s = %s",
					 setting->key, setting->key, setting->value);
		status = status ?: address_parse(setting->value, &plan->address, error);
	}
	return status;
}

/* A mistake in the settings is reported before a lack of privilege. */
static int serve(struct serve_options *options, struct error *error)
{
	CLEANUP(server_plan_free) struct server_plan plan = {};
	int status = read_plan(options, &plan, error);

	if (!status && options->only_checks)
		printf("valid: %zu target%s\n", plan.jobs.count, plural(plan.jobs.count));
	if (status || options->only_checks)
		return status;
	return features_check_privilege(false, error)
		       ?: server_run(&plan, read_plan, options, error);
}

/* Prints no error: the server reports its workers' failures. */
static int work(const struct config *typed)
{
	struct target_options target = {};
	struct error unused;
	int status = settings_read_target(typed, &target, &unused)
			     ?: worker_run(&target.measured.request, target.labels);

	request_options_free(&target.measured);
	return status;
}

int serve_command(int argc, char **argv)
{
	static const struct argp_child CHILDREN[] = {{.argp = &SETTINGS_PARSER}, {}};
	static const struct argp PARSER = {OPTIONS,  parse_option, nullptr, DESCRIPTION,
					   CHILDREN, nullptr,	   nullptr};
	struct serve_options options = {};
	struct error error = {};
	int status;

	status = -argp_parse(&PARSER, argc, argv, 0, nullptr, &options);
	if (!status)
		status = options.is_worker ? work(&options.typed) : serve(&options, &error);
	if (status && !options.is_worker)
		text_complain("%s", error_text(&error, status));
	config_free(&options.typed);
	return status ? EXIT_ERROR : 0;
}

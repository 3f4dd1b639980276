#include "cli/options.h"

#include "base/clock.h"
#include "bpf/shared.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <string.h>

static constexpr double DEFAULT_BUDGET = 0.02;
enum {
	ARGUMENT_LIMIT = 11
};

enum {
	OPTION_COMM = 0x100,
	OPTION_CGROUP,
	OPTION_UNIT,
	OPTION_CONTAINER,
	OPTION_USER,
	OPTION_BY,
	OPTION_OVERHEAD,
	OPTION_RETURNS,
	OPTION_MARKERS,
	OPTION_SPLIT,
	OPTION_SLOWEST,
	OPTION_DRY_RUN,
};

static const struct argp_option OPTIONS[] = {
	{.doc = "Targets, with all their threads and children:", .group = 1},
	{"pid", 'p', "PID[,PID]", 0, "running processes", 0},
	{"all", 'a', nullptr, 0, "the whole host", 0},
	{"comm", OPTION_COMM, "NAME", 0, "processes with this name, now or later", 0},
	{"cgroup", OPTION_CGROUP, "PATH", 0, "a cgroup of the v2 tree", 0},
	{"unit", OPTION_UNIT, "NAME", 0, "a systemd unit", 0},
	{"container", OPTION_CONTAINER, "ID", 0, "a container, by the start of its ID", 0},
	{"user", OPTION_USER, "NAME", 0, "run COMMAND as this user", 0},
	{.doc = "What to count:", .group = 2},
	{"region", 'r', "[FILE:]WHAT", 0,
	 "auto, a function or glob, BEGIN..END, usdt:BEGIN..END, marker:NAME, py:NAME, jit:NAME, SOURCE:LINE..LINE or 0xADDRESS; repeatable",
	 0},
	{"event", 'e', "[+]LIST", 0, "these events instead of the default ones, or with + as well",
	 0},
	{"by", OPTION_BY, "WHAT", 0,
	 "a row for each process (default), thread, comm, region or cgroup", 0},
	{"split", OPTION_SPLIT, "argN[:str|:sql]", 0,
	 "a row for each value of an argument, from arg0", 0},
	{"slowest", OPTION_SLOWEST, "N", 0, "keep each region's N slowest calls, with their counts",
	 0},
	{"duration", 'd', "TIME", 0, "stop after this long: 500ms, 10s, 5m, 1h", 0},
	{"interval", 'I', "TIME", 0, "print what each interval adds", 0},
	{.doc = "Safety:", .group = 3},
	{"overhead", OPTION_OVERHEAD, "PERCENT|off", 0,
	 "the most that the target may lose; hot regions are sampled to fit (default: 2%, or off with COMMAND)",
	 0},
	{"returns", OPTION_RETURNS, "auto|exits|hook", 0,
	 "With no budget, replace a return address: on proof, never, or on your word", 0},
	{"markers", OPTION_MARKERS, "exact|light|off", 0,
	 "markers by uprobe (default), without a trap for each call, or only those that -r names",
	 0},
	{"dry-run", OPTION_DRY_RUN, nullptr, 0,
	 "show each probe, why and at what cost; attach none", 0},
	{},
};

static int parse_choice(const char *option, const char *text, const char *const *choices,
			int *choice, struct error *error)
{
	char list[128];
	int used = 0;

	for (*choice = 0; choices[*choice]; ++*choice) {
		if (strcasecmp(text, choices[*choice]) == 0)
			return 0;
		used += snprintf(list + used, sizeof(list) - used, "%s%s", used ? ", " : "",
				 choices[*choice]);
	}
	return error_set(error, -EINVAL, "%s takes one of %s, not '%s'", option, list, text);
}

int options_parse_time(const char *option, const char *text, uint64_t bare_ns, uint64_t *ns,
		       struct error *error)
{
	const struct {
		const char *name;
		uint64_t ns;
	} units[] = {{"", bare_ns},	     {"ms", NS_PER_MS},	     {"s", NS_PER_S},
		     {"m", 60 * NS_PER_S},   {"min", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S},
		     {"d", 86400 * NS_PER_S}};
	char *unit;
	double number = strtod(text, &unit);

	for (size_t i = 0; unit != text && i < LENGTH(units); i++) {
		double value = number * (double)units[i].ns;

		if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0 &&
		    value >= (double)NS_PER_MS && value < 1e18) {
			*ns = (uint64_t)llround(value);
			return 0;
		}
	}
	return error_set(error, -EINVAL,
			 "%s takes a time of 1ms or more, such as 500ms, 10s or 5m, not '%s'",
			 option, text);
}

static int parse_budget(const char *text, double *budget, struct error *error)
{
	char *rest;
	double percent = strtod(text, &rest);

	*budget = percent / 100;
	if (strcasecmp(text, "off") == 0 ||
	    ((!*rest || strcmp(rest, "%") == 0) && percent > 0 && percent <= 100))
		return 0;
	return error_set(
		error, -EINVAL,
		"--overhead takes a share above 0%% and up to 100%%, such as 2%%, or off; not '%s'",
		text);
}

/* Reads a number from `least` to `most`, and moves past it. */
static bool take_number(const char **text, long least, long most, long *number)
{
	char *rest;

	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtol(*text, &rest, 10);
	*text = rest;
	return *number >= least && *number <= most;
}

/* Spaces separate too, as pidof prints them. */
static int parse_pids(const char *text, struct request *request, struct error *error)
{
	static const char SEPARATORS[] = ", \t\r\n";
	const char *rest = text + strspn(text, SEPARATORS);
	long pid;

	do {
		if (!take_number(&rest, 1, INT_MAX, &pid))
			return error_set(error, -EINVAL,
					 "-p takes PIDs with commas between them, not '%s'\n"
					 "  to select by name: --comm NAME",
					 text);
		if (ARRAY_ADD(&request->targets,
			      (struct target){.kind = TARGET_PID, .pid = (pid_t)pid}))
			return -ENOMEM;
		rest += strspn(rest, SEPARATORS);
	} while (*rest);
	return 0;
}

static int parse_split(const char *text, struct request *request, struct error *error)
{
	const char *rest = text + (strncasecmp(text, "arg", 3) == 0 ? 3 : strlen(text));
	long argument;

	if (!take_number(&rest, 0, ARGUMENT_LIMIT, &argument) ||
	    (*rest && strcasecmp(rest, ":str") != 0 && strcasecmp(rest, ":sql") != 0))
		return error_set(
			error, -EINVAL,
			"--split takes arg0 to arg%d, with :str for a string or :sql for a statement; not '%s'",
			ARGUMENT_LIMIT, text);
	request->split_argument = (int)argument;
	request->split_string = *rest;
	request->split_sql = strcasecmp(rest, ":sql") == 0;
	return 0;
}

int options_parse_count(const char *option, const char *text, unsigned most, unsigned *count,
			struct error *error)
{
	const char *rest = text;
	long number;

	if (!take_number(&rest, 1, most, &number) || *rest)
		return error_set(error, -EINVAL, "%s takes a number from 1 to %u, not '%s'", option,
				 most, text);
	*count = number;
	return 0;
}

static int add_target(struct request *request, enum target_kind kind, const char *name,
		      struct error *error)
{
	if (name && !name[0])
		return error_set(error, -EINVAL, "a target's name is empty");
	return ARRAY_ADD(&request->targets, (struct target){.kind = kind, .name = name});
}

static int add_region(struct request *request, const char *text, struct error *error)
{
	struct region_spec *spec = ARRAY_PUSH(&request->regions);
	int status = spec ? region_spec_parse(text, spec, error) : -ENOMEM;

	request->regions.count -= spec && status;
	return status;
}

static int take_option(int key, const char *text, struct request_options *options)
{

	static const char *const RETURNS[] = {"auto", "exits", "hook", nullptr};
	static const char *const MARKER_MODES[] = {[MARKERS_EXACT] = "exact",
						   [MARKERS_LIGHT] = "light",
						   [MARKERS_OFF] = "off",
						   nullptr};
	struct request *request = &options->request;
	struct error *error = &options->error;
	int status, choice;

	switch (key) {
	case 'p':
		return parse_pids(text, request, error);
	case 'a':
		return add_target(request, TARGET_ALL, nullptr, error);
	case OPTION_COMM:
		return add_target(request, TARGET_COMM, text, error);
	case OPTION_CGROUP:
		return add_target(request, TARGET_CGROUP, text, error);
	case OPTION_UNIT:
		return add_target(request, TARGET_UNIT, text, error);
	case OPTION_CONTAINER:
		return add_target(request, TARGET_CONTAINER, text, error);
	case OPTION_USER:
		request->user = text;
		return 0;
	case 'r':
		return add_region(request, text, error);
	case 'e':
		return ARRAY_ADD(&options->event_lists, text);
	case OPTION_BY:
		status = parse_choice("--by", text, grouping_words, &choice, error);
		request->by = choice;
		return status;
	case OPTION_SPLIT:
		return parse_split(text, request, error);
	case OPTION_SLOWEST:
		return options_parse_count("--slowest", text, SLOWEST_LIMIT, &request->slowest,
					   error);
	case 'd':
		return options_parse_time("-d", text, NS_PER_S, &request->duration_ns, error);
	case 'I':
		return options_parse_time("-I", text, NS_PER_MS, &request->interval_ns, error);
	case OPTION_OVERHEAD:
		options->has_budget = true;
		return parse_budget(text, &request->budget, error);
	case OPTION_RETURNS:
		status = parse_choice("--returns", text, RETURNS, &choice, error);
		request->returns = choice;
		return status;
	case OPTION_MARKERS:
		status = parse_choice("--markers", text, MARKER_MODES, &choice, error);
		request->markers = choice;
		options->wants_markers = choice != MARKERS_OFF;
		return status;
	case OPTION_DRY_RUN:
		request->dry_run = true;
		return 0;
	default:
		return -ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	return -take_option(key, text, state->input);
}

const struct argp REQUEST_PARSER = {.options = OPTIONS, .parser = parse_option};

const struct argp_option *option_find(const struct argp_option *option, const char *name)
{
	for (; option->name || option->doc; option++)
		if (option->name && strcmp(option->name, name) == 0)
			return option;
	return nullptr;
}

int request_options_set(struct request_options *options, const char *name, const char *value)
{
	const struct argp_option *option = option_find(OPTIONS, name);

	return option ? take_option(option->key, value, options) : -EINVAL;
}

void request_options_init(struct request_options *options)
{
	*options = (struct request_options){.request.split_argument = -1};
}

int request_options_finish(struct request_options *options)
{
	struct request *request = &options->request;
	struct error *error = &options->error;
	const char *needs_region = request->slowest		  ? "--slowest"
				   : request->split_argument >= 0 ? "--split"
				   : request->dry_run		  ? "--dry-run"
								  : nullptr;
	int status;

	if (!request->command && !request->targets.count)
		return error_set(
			error, -EINVAL,
			"nothing to measure: give -- COMMAND, -p PID, --comm, --cgroup, --unit, --container or -a");
	if (request->command && request->targets.count)
		return error_set(
			error, -EINVAL,
			"'%s' would be run as the command, and there is another target: give only one\n"
			"  several PIDs take commas, as from pidof -S, NAME; and -d sets a time limit",
			request->command[0]);
	if (request->user && !request->command)
		return error_set(error, -EINVAL, "--user needs a COMMAND to run");
	if (options->wants_markers && !request->regions.count &&
	    add_region(request, "marker:*", error))
		return -ENOMEM;
	ARRAY_EACH(spec, &request->regions)
		if (request->markers == MARKERS_LIGHT && spec->kind != REGION_MARKER)
			return error_set(
				error, -EINVAL,
				"--markers light measures only markers, and '%s' is none\n"
				"  a marker is named -r marker:NAME; others need --markers exact",
				spec->text);
	if (request->dry_run && request_has_kind(request, REGION_AUTO))
		return error_set(
			error, -EINVAL,
			"-r auto chooses from a running target's stacks, so it has no --dry-run");
	if (needs_region && !request->regions.count)
		return error_set(error, -EINVAL, "%s needs a region: add -r", needs_region);
	/* Nobody has judged whether the functions that auto will choose can bear probes. */
	if (!options->has_budget && (!request->command || request_has_kind(request, REGION_AUTO)))
		request->budget = DEFAULT_BUDGET;
	status = event_set_parse(
		&(struct event_options){.lists = options->event_lists.items,
					.list_count = options->event_lists.count,
					.need_cpu_time = request->regions.count,
					.may_hook_returns = request->regions.count &&
							    request_may_hook_returns(request)},
		&options->events, error);
	request->events = options->events;
	return status;
}

void request_options_free(struct request_options *options)
{
	ARRAY_EACH(spec, &options->request.regions)
		region_spec_free(spec);
	ARRAY_FREE(&options->request.regions);
	ARRAY_FREE(&options->request.targets);
	ARRAY_FREE(&options->event_lists);
	event_set_free(options->events);
}

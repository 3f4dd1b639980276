/* regionstat profile */
#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/stat.h"
#include "cli/stat_advice.h"
#include "simulate/events.h"

#include <ctype.h>
#include <string.h>

struct profile_options {
	struct stat_options shared; /* first, since stat_parse_option gets the same pointer */
	struct sampler sampler;
};

enum {
	OPTION_KERNEL = 0x1000
};

static const struct argp_option OPTIONS[] = {
	{"event", 'e', "EVENT", 0,
	 "page-faults (default), minor-faults, major-faults, resident-growth, off-cpu-time, cpu-clock, or a hardware event",
	 2},
	{"period", 'c', "N", 0, "a stack for every N events; in ns for cpu-clock", 0},
	{"frequency", 'F', "HZ", 0,
	 "stacks a second, for cpu-clock and hardware events (default: 997)", 0},
	{"kernel", OPTION_KERNEL, nullptr, 0, "put the kernel's frames on top of each stack", 0},
	STAT_SIMULATE_OPTIONS,
	{.doc = STAT_OUTPUT_HEADING, .group = OUTPUT_HELP_GROUP},
	{},
};

static const char DESCRIPTION[] =
	"Show which code and which memory cause the faults, waits or cycles of a region, or of "
	"whole processes.\v"
	"Examples:\n"
	"  regionstat profile -r parse_line -- ./app input.txt\n"
	"  regionstat profile -p 812 -r processCommand -d 10s -o faults.svg\n"
	"  regionstat profile -p 812 -r processCommand -e off-cpu-time\n"
	"  regionstat profile -p 812 -e resident-growth -d 1m\n"
	"  regionstat profile --simulate -e L2-misses -r lookup -- ./app\n"
	"  regionstat profile --unit postgresql -e cpu-clock -F 199 -d 1m -o cpu.pb.gz";

/* What `stat` takes and a profile has no use for; and -e, which means another thing here. */
static const char *const LEFT_OUT[] = {"event", "by", "split", "slowest", "interval", "markers"};

enum {
	REQUEST_OPTION_LIMIT = 64
};

static void copy_request_options(struct argp_option options[REQUEST_OPTION_LIMIT])
{
	size_t count = 0;

	for (const struct argp_option *option = REQUEST_PARSER.options;
	     (option->name || option->doc) && count + 1 < REQUEST_OPTION_LIMIT; option++) {
		bool is_wanted = true;

		for (size_t i = 0; option->name && i < LENGTH(LEFT_OUT); i++)
			is_wanted &= strcmp(option->name, LEFT_OUT[i]) != 0;
		if (is_wanted)
			options[count++] = *option;
	}
}

static int parse_rate(int key, const char *text, uint64_t *rate, struct error *error)
{
	char *rest;

	*rate = strtoull(text, &rest, 10);
	if (!isdigit((unsigned char)*text) || *rest || !*rate || *rate > INT64_MAX / 2)
		return error_set(error, -EINVAL, "-%c takes a whole number above 0, not '%s'", key,
				 text);
	return 0;
}

static int advise_simulation(struct request_options *measured, const char *event, int status)
{
	AUTO_FREE char *command = stat_simulating_command(&measured->request, event);
	struct error cause = measured->error;

	if (!command || !simulated_event_exists(event))
		return status;
	return error_set(&measured->error, status, "%s\n  to simulate: %s",
			 error_text(&cause, status), command);
}

static int choose_event(struct profile_options *options)
{
	struct request_options *measured = &options->shared.measured;
	struct sampler *sampler = &options->sampler;
	int status;

	measured->request.profile = sampler;
	measured->request.markers = MARKERS_OFF; /* without -r, all of a process counts */
	if (options->shared.simulates) {
		sampler->name = sampler->name ?: "L1D-misses";
		return ARRAY_ADD(&measured->event_lists, sampler->name + (*sampler->name == '+'));
	}
	status = sampler_parse(sampler->name ?: "page-faults", sampler, &measured->error);
	return status ? advise_simulation(measured, sampler->name, status)
		      : ARRAY_ADD(&measured->event_lists, sampler->totals);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct profile_options *options = state->input;
	struct error *error = &options->shared.measured.error;
	struct sampler *sampler = &options->sampler;

	switch (key) {
	case 'e':
		if (sampler->name)
			return -error_set(error, -EINVAL,
					  "a profile is of one event: give -e only once");
		sampler->name = text;
		return 0;
	case 'c':
		return -parse_rate(key, text, &sampler->period, error);
	case 'F':
		return -parse_rate(key, text, &sampler->frequency, error);
	case OPTION_KERNEL:
		sampler->has_kernel_frames = true;
		return 0;
	case ARGP_KEY_END:
		return -choose_event(options);
	default:
		return stat_parse_option(key, text, state);
	}
}

int profile_command(int argc, char **argv)
{
	struct argp_option request_options[REQUEST_OPTION_LIMIT] = {};
	const struct argp request_parser = {.options = request_options,
					    .parser = REQUEST_PARSER.parser};
	const struct argp_child children[] = {
		{.argp = &request_parser}, {.argp = &OUTPUT_PARSER}, {}};
	const struct argp parser = {OPTIONS, parse_option, "[-- COMMAND...]", DESCRIPTION, children,
				    nullptr, nullptr};
	struct profile_options options = {.shared.output.profiles = true};

	copy_request_options(request_options);
	return stat_main(&parser, &options.shared, argc, argv);
}

#include "cli/output_options.h"

#include "output/formats.h"

#include <string.h>

enum {
	OPTION_FORMAT = 0x100
};

static const struct argp_option OPTIONS[] = {
	{"output", 'o', "FILE", 0, "write here; the extension picks the format", OUTPUT_HELP_GROUP},
	{"format", OPTION_FORMAT, "FORMAT", 0, "", OUTPUT_HELP_GROUP},
	{},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct output_options *options = state->input;

	if (key == 'o')
		options->path = text;
	else if (key == OPTION_FORMAT)
		options->format = text;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

/* The help of --format is only the list of names: shell completion reads it. */
static char *filter_help(int key, const char *text, void *input)
{
	const struct output_options *options = input;
	char names[256];

	if (key != OPTION_FORMAT)
		return (char *)text;
	return strdup(format_names(options->profiles, names, sizeof(names)));
}

const struct argp OUTPUT_PARSER = {
	.options = OPTIONS, .parser = parse_option, .help_filter = filter_help};

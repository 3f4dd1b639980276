/* What `stat` and `profile` share: all but their options. */
#pragma once

#include "cli/options.h"
#include "output/output.h"

struct stat_options {
	struct request_options measured;
	struct output_options output;
};

/* Takes -o, --format and COMMAND. The parser's first child must be REQUEST_PARSER, or like it. */
error_t stat_parse_option(int key, char *text, struct argp_state *state);

enum {
	OPTION_FORMAT = 0x200
};

/* Parses into the zeroed `options`, measures, and writes. Returns the exit status. */
int stat_main(const struct argp *parser, struct stat_options *options, int argc, char **argv);

/* What `stat` and `profile` share: all but their options. */
#pragma once

#include "cli/options.h"
#include "cli/output_options.h"

struct stat_options {
	struct request_options measured;
	struct output_options output;
};

/* Takes COMMAND. The parser's children must be a request parser and then OUTPUT_PARSER. */
error_t stat_parse_option(int key, char *text, struct argp_state *state);

#define STAT_OUTPUT_HEADING "Output, by default to stdout, or to stderr with COMMAND:"

/* Parses into the zeroed `options`, measures, and writes. Returns the exit status. */
int stat_main(const struct argp *parser, struct stat_options *options, int argc, char **argv);

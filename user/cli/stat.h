/* What `stat` and `profile` share: all but their options. */
#pragma once

#include "cli/options.h"
#include "cli/output_options.h"

struct stat_options {
	struct request_options measured;
	struct output_options output;
	bool simulates;
	const char *caches;
};

enum {
	OPTION_SIMULATE = 0x300,
	OPTION_CACHES,
};

/* Rows of an argp table, for stat_parse_option. */
#define STAT_SIMULATE_OPTIONS                                                                            \
	{"simulate",                                                                                     \
	 OPTION_SIMULATE,                                                                                \
	 nullptr,                                                                                        \
	 0,                                                                                              \
	 "simulate COMMAND's instructions, branches and caches with valgrind; needs no PMU and no root", \
	 2},                                                                                             \
		{"caches",                                                                               \
		 OPTION_CACHES,                                                                          \
		 "LEVELS",                                                                               \
		 0,                                                                                      \
		 "simulate these, not this CPU's: L1D=32K:8,L2=1M:16,L3=32M:16",                         \
		 2}

/* Takes COMMAND. The parser's children must be a request parser and then OUTPUT_PARSER. */
error_t stat_parse_option(int key, char *text, struct argp_state *state);

#define STAT_OUTPUT_HEADING "Output, by default to stdout, or to stderr with COMMAND:"

/* Parses into the zeroed `options`, measures, and writes. Returns the exit status. */
int stat_main(const struct argp *parser, struct stat_options *options, int argc, char **argv);

/* -o and --format, for every command that writes a result. */
#pragma once

#include "output/output.h"

#include <argp.h>

enum {
	OUTPUT_HELP_GROUP = 4
};

/* A child parser. Its input is an output_options whose `profiles` is already set. */
extern const struct argp OUTPUT_PARSER;

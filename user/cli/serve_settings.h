/* What the settings of `serve` mean. A key in a file is a long option on the command line. */
#pragma once

#include "cli/options.h"
#include "serve/config.h"
#include "serve/server_plan.h"

/* One target's settings, read. It points into the config. */
struct target_options {
	struct request_options measured;
	unsigned labels;
	struct series_limits limits;
};

/* A child parser, which only collects. Its input is a section. */
extern const struct argp SETTINGS_PARSER;

/* Checks every setting, and fills a zeroed plan. Looks for no process, cgroup or file. */
int settings_make_plan(const struct config *config, struct server_plan *plan, struct error *error);

/* For a config with no sections. Free options->measured even after a failure. */
int settings_read_target(const struct config *config, struct target_options *options,
			 struct error *error);

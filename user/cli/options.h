/* The options that say what to measure -> a request. */
#pragma once

#include "engine/engine.h"

#include <argp.h>

struct request_options {
	struct request request;
	ARRAY(const char *) event_lists;
	struct event_set *events; /* the request borrows it */
	bool has_budget, wants_markers;
	struct error error; /* why a parse failed; empty if argp has said so already */
};

/* A child parser. Its input is a request_options that request_options_init has prepared. */
extern const struct argp REQUEST_PARSER;

void request_options_init(struct request_options *options);

/* Sets one option by its long name, as the parser would. `value` must outlive the options. */
int request_options_set(struct request_options *options, const char *name, const char *value);

/* Checks the options against each other, fills in defaults, and parses the events. */
int request_options_finish(struct request_options *options);
void request_options_free(struct request_options *options);

/* Reads 500ms, 10s, 5m, 1h or 2d. A bare number is in units of `bare_ns`, as in perf. */
int options_parse_time(const char *option, const char *text, uint64_t bare_ns, uint64_t *ns,
		       struct error *error);

/* Reads a whole number from 1 to `most`. */
int options_parse_count(const char *option, const char *text, unsigned most, unsigned *count,
			struct error *error);

/* Finds an option in an argp table by its long name; NULL if there is none. */
const struct argp_option *option_find(const struct argp_option *option, const char *name);

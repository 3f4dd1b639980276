/* regionstat list events [PATTERN] */
#include "cli/commands.h"

#include "base/cleanup.h"
#include "events/listing.h"
#include "output/table/smartcols.h"
#include "output/text.h"

#include <argp.h>

#include <string.h>

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	char **pattern = state->input;

	if (key != ARGP_KEY_ARG || *pattern)
		return ARGP_ERR_UNKNOWN;
	*pattern = text;
	return 0;
}

static const struct argp parser = {
	.parser = parse_option,
	.args_doc = "[PATTERN]",
	.doc = "List the events that -e takes, and whether each works on this host.\v"
	       "PATTERN is part of a name, a glob, or a kind: set, kernel, generic, cache, preset, "
	       "sysfs or libpfm4.\n\n"
	       "Examples:\n"
	       "  regionstat list events faults\n"
	       "  regionstat list events 'L1-*-misses'",
};

static int add_line(void *table, const struct event_list_entry *entry)
{
	struct libscols_line *line = scols_table_new_line(table, nullptr);
	AUTO_FREE char *description =
		text_format(entry->reason ? "%s (%s)" : "%s", entry->description, entry->reason);

	if (!line || !description)
		return -ENOMEM;
	return scols_line_set_data(line, 0, entry->name) ?: scols_line_set_data(line, 1, entry->kind)
	       ?: scols_line_set_data(line, 2, entry->reason ? "no" : "yes")
	       ?: scols_line_set_data(line, 3, description);
}

/* Returns the number of events, or a negative errno. */
static int print_events(const char *pattern)
{
	AUTO_SCOLS *table = scols_new_table();

	if (!table || !scols_table_new_column(table, "EVENT", 0, 0) ||
	    !scols_table_new_column(table, "KIND", 0, 0) ||
	    !scols_table_new_column(table, "WORKS", 0, 0) ||
	    !scols_table_new_column(table, "DESCRIPTION", 0, SCOLS_FL_WRAP | SCOLS_FL_NOEXTREMES))
		return -ENOMEM;

	int code = event_list_walk(pattern, add_line, table) ?: scols_print_table(table);

	if (!code && fflush(stdout))
		code = -errno;
	return code ? code : (int)scols_table_get_nlines(table);
}

int list_events_command(int argc, char **argv)
{
	char *pattern = nullptr;

	if (argp_parse(&parser, argc, argv, 0, nullptr, &pattern))
		return EXIT_ERROR;

	int count = print_events(pattern);

	if (count < 0)
		text_complain("cannot list the events: %s", strerror(-count));
	else if (!count)
		text_complain("no event matches '%s'\n  to see all:   regionstat list events",
			      pattern);
	return count > 0 ? EXIT_SUCCESS : EXIT_ERROR;
}

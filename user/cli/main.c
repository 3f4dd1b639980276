#include "base/array.h"
#include "base/near.h"
#include "base/ulimits.h"
#include "cli/commands.h"
#include "kernel/uprobes.h"
#include "output/text.h"

#include <argp.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

static const struct command {
	const char *name, *second_word; /* the second word is optional */
	int (*run)(int argc, char **argv);
	const char *summary;
} COMMANDS[] = {
	{"stat", nullptr, stat_command, "count events for each process and region"},
	{"profile", nullptr, profile_command,
	 "which code and memory cause a region's faults, waits or cycles"},
	{"serve", nullptr, serve_command, "the same counts, for ever, as Prometheus metrics"},
	{"top", nullptr, top_command, "the counts of stat, live, on a screen"},
	{"list", "regions", list_regions_command, "the functions and probes of a file or process"},
	{"list", "events", list_events_command, "the events, and whether each works here"},
	{"report", nullptr, report_command, "show and merge saved results"},
	{"diff", nullptr, diff_command, "compare two saved results"},
	{"doctor", nullptr, doctor_command, "what this host can do, and how to fix what it cannot"},
};

static void print_help(FILE *to)
{
	fputs("Usage: regionstat COMMAND [OPTION...]\n"
	      "perf stat for one function or marked region, on a live host.\n\n",
	      to);
	for (size_t i = 0; i < LENGTH(COMMANDS); i++)
		fprintf(to, "  %s %-*s%s\n", COMMANDS[i].name, 15 - (int)strlen(COMMANDS[i].name),
			COMMANDS[i].second_word ?: "", COMMANDS[i].summary);
	fputs("\nExamples:\n"
	      "  regionstat stat -r parse_line -- ./app input.txt\n"
	      "  regionstat stat -p 812 -r '*Command' -d 10s --sort minor-faults\n"
	      "  regionstat list regions -p 812 '*Command'\n\n"
	      "Each command has its own --help.\n",
	      to);
}

static bool is_either(const char *word, const char *one, const char *other)
{
	return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct error error;
	static char name[64]; /* argp keeps it as the program's name */

	ulimits_spare_memory();
	/* There may be no memory to parse options with, or for text_complain. */
	if (ulimits_check(0, &error)) {
		fprintf(stderr, "regionstat: %s\n", error.text);
		return stat_error_status(argc, argv);
	}
	if (argc == 2 && strcmp(argv[1], "-h") == 0)
		argv[1] = "--help";
	uprobes_reserve_descriptors();
	snprintf(name, sizeof(name), "regionstat %s%s%s", command->name,
		 command->second_word ? " " : "", command->second_word ?: "");
	argv[0] = name;
	argp_err_exit_status = EXIT_ERROR;
	return command->run(argc, argv);
}

int main(int argc, char **argv)
{
	struct near_names near = {};
	char advice[sizeof(near.best)];

	setlocale(LC_CTYPE, "");
	if (argc > 2 && strcmp(argv[1], "help") == 0) {
		memmove(argv + 1, argv + 2, (argc - 2) * sizeof(*argv));
		argv[argc - 1] = "--help";
	}
	if (argc < 2 || is_either(argv[1], "--help", "-h") || strcmp(argv[1], "help") == 0) {
		print_help(argc < 2 ? stderr : stdout);
		return argc < 2 ? EXIT_ERROR : 0;
	}
	if (is_either(argv[1], "--version", "-V"))
		return puts("regionstat " VERSION) < 0;
	near.wanted = argv[1];
	for (size_t i = 0; i < LENGTH(COMMANDS); i++) {
		int words = COMMANDS[i].second_word ? 2 : 1;

		if (argc > words && strcmp(argv[1], COMMANDS[i].name) == 0 &&
		    (words == 1 || strcmp(argv[2], COMMANDS[i].second_word) == 0))
			return run(&COMMANDS[i], argc - words, argv + words);
		near_offer(&near, COMMANDS[i].name);
	}
	if (strcmp(argv[1], "list") == 0)
		text_complain("list what? Type 'list regions FILE' or 'list events'");
	else
		text_complain("there is no command '%s'%s\n  to see all:   regionstat --help",
			      argv[1], near_advice(&near, advice, sizeof(advice)));
	return EXIT_ERROR;
}

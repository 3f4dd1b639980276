/* regionstat list regions: the functions and probes of a file or a process. */
#include "base/cleanup.h"
#include "base/ulimits.h"
#include "cli/commands.h"
#include "output/text.h"
#include "stacks/jit_list.h"
#include "symbols/region_match.h"
#include "symbols/region_names.h"
#include "symbols/region_syntax.h"
#include "target/linked.h"
#include "target/mappings.h"

#include <argp.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

struct arguments {
	pid_t pid;
	const char *words[2];
	size_t word_count;
};

/* With fewer, a library or a debug file could seem not to be there. */
static constexpr unsigned FEWEST_FDS = 24;

struct listing {
	const char *pattern;
	bool has_headings;
	size_t printed, linked; /* names printed; files of the program visited */
	int status;
	struct near_names near;
	char obstacle[512]; /* why the first file may hide what was asked for */
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	char *end;
	long pid;

	switch (key) {
	case 'p':
		pid = strtol(value, &end, 10);
		if (*end || pid <= 0 || pid > INT_MAX)
			argp_error(state, "-p takes one process ID");
		arguments->pid = pid;
		return 0;
	case ARGP_KEY_ARG:
		if (arguments->word_count < LENGTH(arguments->words))
			arguments->words[arguments->word_count] = value;
		arguments->word_count++;
		return 0;
	case ARGP_KEY_END:
		if (!arguments->pid && !arguments->word_count)
			argp_error(state, "give a FILE or -p PID");
		if (arguments->word_count > (arguments->pid ? 1U : 2U))
			argp_error(state, "give one PATTERN at most, quoted against the shell");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int print_line(const char *before, const char *text, const char *after)
{
	AUTO_FREE char *printable = text_printable(text);

	if (!printable)
		return -ENOMEM;
	printf("%s%s%s\n", before, printable, after);
	return 0;
}

static int list_file(struct listing *listing, struct elf_file *file, bool is_first)
{
	CLEANUP(region_names_free) struct region_names names = {};
	const char *path = elf_file_facts(file)->path;
	int status = region_names_list(file, listing->pattern, &names);
	const char *obstacle = is_first ? region_match_obstacle(file, REGION_FUNCTION) : nullptr;

	if (obstacle)
		snprintf(listing->obstacle, sizeof(listing->obstacle), "%.256s %s", path, obstacle);
	if (!status && names.all.count && listing->has_headings)
		status = print_line("", path, ":");
	ARRAY_EACH(name, &names.all)
		status = status ?: print_line(listing->has_headings ? "  " : "", *name, "");
	listing->printed += names.all.count;
	if (status || listing->printed)
		return status;
	return region_match_suggest(file, &(struct region_spec){.kind = REGION_FUNCTION},
				    &listing->near);
}

/* Takes over `fd`. */
static int list_descriptor(struct listing *listing, int fd, const char *path, int root_fd,
			   bool is_first, struct error *error)
{
	struct elf_file *file;
	int status = elf_file_open(fd, path, root_fd, &file, error)
			     ?: list_file(listing, file, is_first);

	elf_file_close(file);
	return status;
}

static bool list_library(struct elf_file *file, void *context)
{
	struct listing *listing = context;

	if (listing->linked++)
		listing->status = list_file(listing, file, false);
	else if (!elf_file_facts(file)->is_program)
		return true;
	return listing->status;
}

/* A program that has no match itself is searched as `stat` would: with its libraries. */
static int list_path(struct listing *listing, const char *name, struct error *error)
{
	AUTO_CLOSE int root_fd = open("/", O_PATH | O_CLOEXEC);
	AUTO_FREE char *found = access(name, F_OK) ? linked_find_file(name) : nullptr;
	/* A debuglink is relative to where the file really is. */
	AUTO_FREE char *real = realpath(found ?: name, nullptr);
	const char *path = real ?: name;
	int status, fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return error_system(error, -errno, "cannot open %s", name);
	status = list_descriptor(listing, fd, path, root_fd, true, error);
	if (status || listing->printed)
		return status;
	listing->has_headings = true;
	linked_files_any(path, list_library, listing);
	return listing->status;
}

static int explain_process(struct error *error, int status, pid_t pid)
{
	if (status == -ESRCH)
		return error_set(error, status, "no process has pid %d", pid);
	if (status == -EACCES || status == -EPERM)
		return error_set(error, status,
				 "reading the files of pid %d needs root, or CAP_SYS_PTRACE and "
				 "CAP_CHECKPOINT_RESTORE",
				 pid);
	return error_system(error, status, "cannot read the files of pid %d", pid);
}

static int list_generated(struct listing *listing, const struct mappings *mappings,
			  const char *pattern, struct error *error)
{
	CLEANUP(region_names_free) struct region_names names = {};
	int status = jit_list(mappings, pattern, &names, error);

	ARRAY_EACH(name, &names.all)
		status = status ?: print_line("", *name, "");
	listing->printed = names.all.count;
	return status;
}

static int list_process(struct listing *listing, pid_t pid, struct error *error)
{
	CLEANUP(mappings_free) struct mappings mappings;
	int status = mappings_read(pid, &mappings);
	AUTO_CLOSE int root_fd = status ? -1 : mappings_open_root(&mappings);
	const char *generated =
		syntax_after_prefix(listing->pattern, REGION_KINDS[REGION_JIT].prefix);

	if (status)
		return explain_process(error, status, pid);
	if (!mappings.files.count)
		return error_set(error, -ESRCH,
				 "pid %d runs no file: it has exited, or is a kernel thread", pid);
	if (generated)
		return list_generated(listing, &mappings, generated, error);
	ARRAY_EACH(mapping, &mappings.files) {
		bool is_first = mapping == mappings.files.items;
		int fd;

		/*
		 * Skip a path that was listed already. Without BPF, files are told apart by path.
		 */
		if (mappings_find_path(&mappings, mapping->path) != mapping)
			continue;
		fd = mappings_open_file(&mappings, mapping);
		if (fd < 0 && is_first)
			return explain_process(error, fd, pid);
		status = fd < 0 ? error_system(error, fd, "cannot open %s", mapping->path)
				: list_descriptor(listing, fd, mapping->path, root_fd, is_first,
						  error);
		if (status && (is_first || status == -ENOMEM))
			return status;
		if (status)
			text_complain("%s", error_text(error, status));
		*error = (struct error){};
	}
	return 0;
}

static int conclude(const struct listing *listing, const char *searched, struct error *error)
{
	char advice[sizeof(listing->near.best)];

	if (fflush(stdout) || ferror(stdout))
		return error_system(error, -errno, "cannot write the list");
	if (!listing->printed)
		return error_set(
			error, -ENOENT, "no function or probe matches '%.200s' in %s%s%s%s%s",
			listing->pattern, searched, listing->linked > 1 ? " or its libraries" : "",
			near_advice(&listing->near, advice, sizeof(advice)),
			listing->obstacle[0] ? "\n  " : "", listing->obstacle);
	if (listing->obstacle[0] && strcmp(listing->pattern, "*") == 0)
		text_complain("%s", listing->obstacle);
	return 0;
}

int list_regions_command(int argc, char **argv)
{
	static const struct argp_option OPTIONS[] = {
		{"pid", 'p', "PID", 0, "List a process's executable and libraries", 0},
		{},
	};
	static const struct argp PARSER = {
		.options = OPTIONS,
		.parser = parse_option,
		.args_doc = "FILE [PATTERN]\n-p PID [PATTERN]",
		.doc = "List the functions and USDT probes that -r can name. FILE is a path, a command or a library's name. If a program has no match, its libraries are listed.\v"
		       "Examples:\n"
		       "  regionstat list regions ./app\n"
		       "  regionstat list regions -p 812 '*Command'\n"
		       "  regionstat list regions -p 812 'jit:*'\n"
		       "  regionstat list regions /usr/bin/python3 'usdt:*'",
	};
	struct arguments arguments = {};
	struct listing listing = {};
	struct error error = {};
	char process[64];
	int status;

	if (argp_parse(&PARSER, argc, argv, 0, nullptr, &arguments))
		return EXIT_ERROR;
	listing.near.wanted = listing.pattern = arguments.words[!arguments.pid] ?: "*";
	listing.has_headings = arguments.pid;
	snprintf(process, sizeof(process), "pid %d or its libraries", arguments.pid);
	status = ulimits_check(FEWEST_FDS, &error)
			 ?: arguments.pid ? list_process(&listing, arguments.pid, &error)
					  : list_path(&listing, arguments.words[0], &error);
	status = status ?: ulimits_check(0, &error) ?: conclude(&listing, arguments.pid ? process : arguments.words[0], &error);
	if (ulimits_explain(status, &error))
		text_complain("%s", error_text(&error, status));
	return status ? EXIT_ERROR : 0;
}

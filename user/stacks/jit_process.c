#include "stacks/jit_process.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "target/mappings.h"
#include "target/proc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

/* A map that is slow to read is read so seldom that it takes this share of a CPU. */
static constexpr uint64_t SLOW_READ_NS = 50 * NS_PER_MS;
static constexpr uint64_t READ_ONE_IN = 50;
/* File times are coarse, and the clock may have been set since the process started. */
static constexpr time_t CLOCK_SLACK_S = 2;

enum {
	START_TIME_FIELD = 22, /* of /proc/PID/stat */
	WORDS_MOST = 1 << 20,
	OPTIONS_MOST = 64,
};

static uint64_t read_start_ticks(pid_t pid)
{
	AUTO_CLOSE int fd = proc_open(pid, "stat", O_RDONLY);
	char text[1024] = "";
	const char *field =
		fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : nullptr;

	for (int number = 2; field && number < START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, nullptr, 10) : 0;
}

bool jit_process_identify(pid_t task, struct jit_process *process)
{
	AUTO_FCLOSE FILE *status = proc_fopen(task, "status");
	AUTO_FREE char *line = nullptr;
	size_t capacity = 0;

	process->pid = 0;
	while (status && getline(&line, &capacity, status) > 0) {
		const char *tab = strrchr(line, '\t');
		unsigned long last = tab ? strtoul(tab, nullptr, 10) : 0;

		if (strncmp(line, "Tgid:", strlen("Tgid:")) == 0)
			process->pid = process->own_pid = (pid_t)last;
		else if (strncmp(line, "Uid:", strlen("Uid:")) == 0)
			process->uid = last;
		else if (strncmp(line, "NStgid:", strlen("NStgid:")) == 0)
			process->own_pid = (pid_t)last;
	}
	process->started_ticks = process->pid ? read_start_ticks(process->pid) : 0;
	return process->started_ticks;
}

void jit_process_release_tmp(struct jit_process *process, tmp_directories *directories)
{
	ARRAY_EACH(directory, directories)
		if (directory->fd == process->tmp && !--directory->users) {
			close(directory->fd);
			*directory = directories->items[--directories->count];
			break;
		}
	process->tmp = -1;
}

static int find_tmp(struct jit_process *process, pid_t task, tmp_directories *directories)
{
	AUTO_CLOSE int root = proc_open(task, "root", O_PATH | O_DIRECTORY);
	AUTO_CLOSE int fd = root < 0 ? -1 : safe_find_in_root(root, "/tmp");
	struct stat about;

	if (fd < 0 || fstat(fd, &about))
		return 0;
	jit_process_release_tmp(process, directories);
	ARRAY_EACH(directory, directories)
		if (directory->device == about.st_dev && directory->inode == about.st_ino) {
			directory->users++;
			process->tmp = directory->fd;
			return 0;
		}
	if (ARRAY_ADD(directories, (struct tmp_directory){fd, about.st_dev, about.st_ino, 1}))
		return -ENOMEM;
	process->tmp = TAKE_FD(fd);
	return 0;
}

/* malloc'd. NULL if they cannot all be read. */
static char *read_words(pid_t task, const char *name, size_t *size)
{
	AUTO_FCLOSE FILE *file = proc_fopen(task, name);
	AUTO_FREE char *words = malloc(WORDS_MOST);

	*size = file && words ? fread(words, 1, WORDS_MOST, file) : WORDS_MOST;
	return *size < WORDS_MOST ? TAKE(words) : nullptr;
}

/* Also if they cannot be read, or name a file that may have further options. */
static bool may_ask_for_frame_pointers(pid_t task, const char *name)
{
	static const char *const SIGNS[] = {"-XX:+PreserveFramePointer",
					    "-XX:Flags=", "-XX:VMOptionsFile="};
	size_t size;
	AUTO_FREE char *words = read_words(task, name, &size);

	for (size_t i = 0; words && i < LENGTH(SIGNS); i++)
		if (memmem(words, size, SIGNS[i], strlen(SIGNS[i])))
			return true;
	return !words || memmem(words, size, "\0@", 2);
}

static void forget_options(struct jit_process *process)
{
	ARRAY_EACH(option, &process->options)
		free(*option);
	ARRAY_FREE(&process->options);
}

static int read_options(struct jit_process *process, pid_t task)
{
	size_t size = 0;
	AUTO_FREE char *words = process->engine ? read_words(task, "cmdline", &size) : nullptr;

	forget_options(process);
	for (size_t at = 0, length; words && at < size; at += length + 1) {
		char **added;

		length = strnlen(words + at, size - at);
		if (length >= PERF_MAP_LINE_ROOM || process->options.count == OPTIONS_MOST ||
		    !memmem(words + at, length, "nlin", strlen("nlin")))
			continue;
		added = ARRAY_PUSH(&process->options);
		if (!added || !(*added = strndup(words + at, length)))
			return -ENOMEM;
	}
	return 0;
}

static enum engine find_engine(const struct mappings *mappings)
{
	ARRAY_EACH(mapping, &mappings->files) {
		enum engine engine = engine_of(mapping->path, nullptr);

		if (ENGINES[engine].kind == REGION_JIT)
			return engine;
	}
	return ENGINE_NONE;
}

int jit_process_examine(struct jit_process *process, const struct mappings *mappings,
			tmp_directories *directories)
{
	pid_t task = mappings ? mappings->task : process->pid;

	if (mappings) {
		process->engine = find_engine(mappings);
		process->lacks_frame_pointers = process->engine == ENGINE_HOTSPOT &&
						!may_ask_for_frame_pointers(task, "cmdline") &&
						!may_ask_for_frame_pointers(task, "environ");
	}
	return (mappings ? read_options(process, task) : 0) ?: find_tmp(process, task, directories);
}

/* Anyone can write to /tmp, and an earlier process may have had the same PID. */
static const char *find_problem(const struct jit_process *process, const struct stat *about)
{
	time_t age_s = (time_t)(clock_ns(CLOCK_BOOTTIME) / NS_PER_S -
				process->started_ticks / sysconf(_SC_CLK_TCK));

	if (!S_ISREG(about->st_mode))
		return "is not a regular file";
	if (about->st_uid != process->uid && about->st_uid != 0)
		return "belongs to another user";
	if (!process->map.count && about->st_mtime < time(nullptr) - age_s - CLOCK_SLACK_S)
		return "is older than the process";
	return nullptr;
}

void jit_process_pace_reads(struct jit_process *process, uint64_t began_ns)
{
	uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;

	if (cost_ns <= SLOW_READ_NS)
		return;
	/* The first time may be slow for good reason, and new code should not wait for that. */
	process->next_read_ns = process->next_read_ns
					? MAX(process->next_read_ns, clock_ns(CLOCK_MONOTONIC)) +
						  READ_ONE_IN * cost_ns
					: 1;
}

int jit_process_read_map(struct jit_process *process)
{
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	AUTO_CLOSE int handle = -1, fd = -1;
	struct stat about;
	char name[32];
	int status;

	if (!process->ended_ns && clock_ns(CLOCK_MONOTONIC) < process->next_read_ns)
		return 0;
	snprintf(name, sizeof(name), "perf-%d.map", process->own_pid);
	handle = openat(process->tmp, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (handle < 0 || fstat(handle, &about))
		return 0;
	process->problem = find_problem(process, &about);
	if (process->problem)
		return 0;
	fd = safe_reopen(handle);
	if (fd < 0) {
		process->problem = "cannot be opened";
		return 0;
	}
	if (!perf_map_is_current(&process->map, &about)) {
		process->has_unnamed_code = process->has_replaced_code = process->is_code_noted =
			false;
		process->map_age_s = time(nullptr) - about.st_mtime;
	}
	status = perf_map_read(&process->map, fd);
	jit_process_pace_reads(process, began_ns);
	return status;
}

void jit_process_free(struct jit_process *process, tmp_directories *directories)
{
	jit_process_release_tmp(process, directories);
	perf_map_free(&process->map);
	lookup_free(&process->sizes.functions);
	ARRAY_FREE(&process->code);
	forget_options(process);
}

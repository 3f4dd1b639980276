#include "simulate/callgrind.h"

#include "base/cleanup.h"
#include "symbols/safe_open.h"
#include "target/launch.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
	PATIENCE_MS = 2000, /* before it says why it waits */
	LOG_LIMIT = 1 << 16,
	OPEN_FOLDERS = 4,
};

struct callgrind {
	const struct callgrind_options *options;
	struct callgrind_outcome *outcome;
	char *folder;
	int folder_fd, watch_fd, signal_fd;
	uint64_t kept;	     /* dumps, which are named by their number */
	struct lookup ended; /* the PIDs that have left a last dump */
	bool has_command_ended;
};

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
	remove(path);
	return 0;
}

static void release(struct callgrind *run)
{
	if (run->folder)
		nftw(run->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	free(run->folder);
	cleanup_fd(&run->folder_fd);
	cleanup_fd(&run->watch_fd);
	cleanup_fd(&run->signal_fd);
	lookup_free(&run->ended);
}

static int make_folder(struct callgrind *run, struct error *error)
{
	const char *parent = getenv("TMPDIR");
	char path[PATH_MAX];

	/* The command may change its directory, and valgrind expands a %. */
	if (!parent || *parent != '/' || strchr(parent, '%'))
		parent = "/tmp";
	snprintf(path, sizeof(path), "%s/regionstat-XXXXXX", parent);
	if (!mkdtemp(path) || !(run->folder = strdup(path)) ||
	    (run->folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
	    mkdirat(run->folder_fd, "kept", S_IRWXU) ||
	    (run->watch_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) < 0 ||
	    inotify_add_watch(run->watch_fd, path, IN_CLOSE_WRITE) < 0)
		return error_system(error, -errno, "cannot make and watch a folder in %s", parent);
	return 0;
}

/* A process's last dumps are out.PID or out.PID-THREAD. Earlier ones have .NUMBER after the PID. */
static bool is_dump(const char *name, bool is_last)
{
	return strncmp(name, "out.", 4) == 0 && is_last == !strchr(name + 4, '.');
}

/* After an exec, callgrind numbers its dumps from 1 again. So each is moved away as it comes. */
static int keep_dumps(struct callgrind *run)
{
	alignas(struct inotify_event) char events[1 << 16];
	const struct inotify_event *event;
	ssize_t size;

	while ((size = read(run->watch_fd, events, sizeof(events))) > 0) {
		for (char *at = events; at < events + size; at += sizeof(*event) + event->len) {
			char name[NAME_MAX];

			event = (const struct inotify_event *)at;
			if (event->mask & IN_Q_OVERFLOW)
				return -EOVERFLOW;
			if (!event->len || !is_dump(event->name, false))
				continue;
			/* If it has been overwritten and moved already, its number is found
			 * missing. */
			snprintf(name, sizeof(name), "kept/%ju", (uintmax_t)run->kept++);
			renameat(run->folder_fd, event->name, run->folder_fd, name);
		}
	}
	return 0;
}

/* Whether any process is left. */
static bool reap(struct callgrind *run)
{
	int wait_status;
	pid_t pid;

	while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
		if (pid == run->outcome->pid) {
			run->outcome->wait_status = wait_status;
			run->has_command_ended = true;
		}
	}
	return pid == 0;
}

static void take_signals(struct callgrind *run)
{
	struct signalfd_siginfo signal;

	while (read(run->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGCHLD)
			continue;
		run->outcome->was_interrupted = true;
		/* A terminal has sent it to the command too. */
		if (signal.ssi_code != SI_KERNEL && !run->has_command_ended)
			kill(run->outcome->pid, (int)signal.ssi_signo);
	}
}

/* Children write their figures only as they end, so it waits for those too. */
static int wait_for_all(struct callgrind *run)
{
	struct pollfd fds[] = {{run->watch_fd, POLLIN, 0}, {run->signal_fd, POLLIN, 0}};
	bool has_said = false;
	int status = 0;

	while (reap(run)) {
		if (!poll(fds, LENGTH(fds), run->has_command_ended ? PATIENCE_MS : -1)) {
			if (run->outcome->was_interrupted)
				break;
			if (!TAKE_OR(has_said, true))
				run->options->say(
					run->options->say_context,
					"waiting for the command's children to end; Ctrl-C leaves them out");
		}
		take_signals(run);
		status = keep_dumps(run) ?: status;
	}
	take_signals(run);
	return keep_dumps(run) ?: status;
}

static int run_command(struct callgrind *run, struct error *error)
{
	static const int SIGNALS[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
	CLEANUP(words_free) word_list words = {};
	struct inheritance inheritance = {.ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN};
	CLEANUP(launch_close) struct launch launch = {.go_fd = -1, .failure_fd = -1};
	sigset_t taken;
	int status;

	sigemptyset(&taken);
	for (size_t i = 0; i < LENGTH(SIGNALS); i++)
		sigaddset(&taken, SIGNALS[i]);
	run->signal_fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (run->signal_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) ||
	    getrlimit(RLIMIT_NOFILE, &inheritance.open_files))
		return error_system(error, -errno, "cannot start valgrind");
	sigprocmask(SIG_BLOCK, &taken, &inheritance.blocked);
	status = callgrind_words(run->options, run->folder, &words)
			 ?: launch_prepare(words.items, nullptr, &inheritance, &launch, error);
	if (!status) {
		run->outcome->pid = launch.pid;
		launch_go(&launch);
		if (wait_for_all(run))
			status = error_set(
				error, -EOVERFLOW,
				"callgrind wrote more dumps at once than inotify can queue");
	}
	sigprocmask(SIG_SETMASK, &inheritance.blocked, nullptr);
	signal(SIGCHLD, inheritance.ignores_children ? SIG_IGN : SIG_DFL);
	if (status || !(status = launch_failure(&launch)))
		return status;
	return error_system(error, status, "cannot run valgrind");
}

static int take_dump(struct callgrind *run, const char *name, bool is_last)
{
	CLEANUP(dump_free) struct dump dump;
	int status = dump_read(run->folder_fd, name, &dump);

	if (status == -ENODATA || status == -EBADMSG) {
		run->outcome->lost_dumps += status == -EBADMSG || !is_last;
		return 0;
	}
	if (!status && dump.is_last)
		status = lookup_set(&run->ended, &dump.pid, sizeof(dump.pid), 0);
	return status ?: run->options->take(run->options->context, &dump);
}

/* Keeps the first line that says why valgrind could not go on. */
static void read_complaint(struct callgrind *run, const char *name)
{
	static const char *const SIGNS[] = {"valgrind:", "Valgrind:", "Callgrind:", "vex ",
					    "Error"};
	AUTO_CLOSE int fd = safe_open_in_root(run->folder_fd, name);
	char text[LOG_LIMIT] = "", *rest = text;

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return;
	for (const char *line; !*run->outcome->complaint && (line = strsep(&rest, "\n"));)
		for (size_t i = 0; i < LENGTH(SIGNS); i++)
			if (strstr(line, SIGNS[i]))
				snprintf(run->outcome->complaint, sizeof(run->outcome->complaint),
					 "%.300s", strstr(line, SIGNS[i]));
}

/* Every process leaves a log. */
static void check_log(struct callgrind *run, const char *name)
{
	pid_t pid = (pid_t)strtol(name + strlen("log."), nullptr, 10);
	size_t unused;

	run->outcome->lost_processes += !lookup_find(&run->ended, &pid, sizeof(pid), &unused);
	read_complaint(run, name);
}

static int take_dumps(struct callgrind *run)
{
	struct dirent **entries;
	int status = 0, count = scandirat(run->folder_fd, ".", &entries, nullptr, versionsort);

	if (count < 0)
		return -errno;
	for (uint64_t i = 0; !status && i < run->kept; i++) {
		char name[NAME_MAX];

		snprintf(name, sizeof(name), "kept/%ju", (uintmax_t)i);
		status = take_dump(run, name, false);
	}
	for (int i = 0; !status && i < count; i++)
		if (is_dump(entries[i]->d_name, true))
			status = take_dump(run, entries[i]->d_name, true);
	for (int i = 0; i < count; i++) {
		if (strncmp(entries[i]->d_name, "log.", 4) == 0)
			check_log(run, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return status;
}

int callgrind_run(const struct callgrind_options *options, struct callgrind_outcome *outcome,
		  struct error *error)
{
	CLEANUP(release)
	struct callgrind run = {options, outcome, .folder_fd = -1, .watch_fd = -1, .signal_fd = -1};

	*outcome = (struct callgrind_outcome){};
	return make_folder(&run, error) ?: run_command(&run, error) ?: take_dumps(&run);
}

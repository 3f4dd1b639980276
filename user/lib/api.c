/* What libregionstat exports, and what it does when the program starts and ends. */
#include "base/cleanup.h"
#include "lib/process.h"
#include "output/output.h"
#include "output/text.h"

#include <string.h>
#include <sys/param.h>

#define EXPORT __attribute__((visibility("default")))

/* Tells a process that it descends from the one that writes REGIONSTAT_OUTPUT itself. */
static const char FIRST_PID[] = "REGIONSTAT_FIRST_PID";

static __thread struct error last_error;
static struct {
	char *path;
	pid_t first_pid;
} at_exit;

static int explain(int status)
{
	if (status == -ENOTCONN)
		return error_set(&last_error, status,
				 "nothing is being measured: call regionstat_start, or set "
				 "REGIONSTAT_OUTPUT");
	return status && !last_error.text[0]
		       ? error_set(&last_error, status, "%s", strerror(-status))
		       : status;
}

EXPORT const char *regionstat_error(void)
{
	return last_error.text;
}

EXPORT int regionstat_start(const char *events)
{
	last_error.text[0] = '\0';
	return explain(process_start(events ?: secure_getenv("REGIONSTAT_EVENTS"), &last_error));
}

EXPORT void regionstat_library_v1(const struct regionstat_mark_v1 *mark, uintptr_t stack_pointer);
EXPORT void regionstat_library_v1(const struct regionstat_mark_v1 *mark, uintptr_t stack_pointer)
{
	process_pass(&(struct passing){mark, nullptr, stack_pointer, mark->is_end});
}

static int pass_named(const char *name, bool is_end)
{
	int status = name && *name ? process_pass(&(struct passing){.name = name, .is_end = is_end})
				   : -EINVAL;

	switch (status) {
	case 0:
		return 0;
	case -EINVAL:
		return error_set(&last_error, status, "the region's name is empty");
	case -ENOENT:
		return error_set(&last_error, status, "'%s' is not open in this thread", name);
	case -ENAMETOOLONG:
		return error_set(&last_error, status, "a name is at most %d bytes", NAME_LIMIT);
	case -E2BIG:
		return error_set(&last_error, status, "a thread has at most %d regions",
				 REGION_LIMIT);
	case -EOVERFLOW:
		return error_set(&last_error, status, "a thread has at most %d open calls",
				 DEPTH_LIMIT);
	default:
		return error_system(&last_error, status, "cannot follow '%s'", name);
	}
}

EXPORT int regionstat_begin(const char *name)
{
	return pass_named(name, false);
}

EXPORT int regionstat_end(const char *name)
{
	return pass_named(name, true);
}

struct question {
	const char *region, *event;
	struct regionstat_figures *figures;
};

/* Several files may each have a region of this name. */
static int answer(struct snapshot *snapshot, void *context)
{
	const struct question *question = context;
	struct regionstat_figures sum = {.share = 1};
	size_t event;

	if (!snapshot_find_event(snapshot, question->event, &event))
		return error_set(&last_error, -ENOENT,
				 "'%.200s' is not among the events that were chosen",
				 question->event);
	ARRAY_EACH(row, &snapshot->regions) {
		if (strcmp(row->name, question->region) != 0)
			continue;
		if (row->total[event].value == COUNT_UNKNOWN)
			return error_set(&last_error, -ENODATA, "%s is unavailable: %s",
					 question->event,
					 snapshot->events.items[event].reason
						 ?: "some thread could not count it");
		sum.calls += row->calls;
		sum.completed += row->completed;
		sum.total += row->total[event].value;
		sum.self += row->self[event].value;
		sum.share = MIN(sum.share, row->total[event].share);
	}
	if (!sum.calls)
		return error_set(&last_error, -ENOENT, "no call of '%.200s' has ended",
				 question->region);
	*question->figures = sum;
	return 0;
}

EXPORT int regionstat_read(const char *region, const char *event,
			   struct regionstat_figures *figures)
{
	last_error.text[0] = '\0';
	if (!region || !event || !figures)
		return error_set(&last_error, -EINVAL, "an argument is NULL");
	return explain(
		process_use_result(false, answer, &(struct question){region, event, figures}));
}

static struct output_options options_for(const char *path, const char *format)
{
	return (struct output_options){.path = strcmp(path, "-") == 0 ? nullptr : path,
				       .stream = stderr,
				       .format = format};
}

static int write_result(struct snapshot *snapshot, void *options)
{
	struct output *output;
	int status = output_open(options, &output, &last_error)
			     ?: output_write(output, snapshot, &last_error);

	return output_close(output, &last_error) ?: status;
}

EXPORT int regionstat_report(const char *path, const char *format)
{
	struct output_options options = options_for(path ?: "-", format);

	last_error.text[0] = '\0';
	return explain(process_use_result(true, write_result, &options));
}

/* The program may change its directory. */
static char *absolute_path(const char *path)
{
	AUTO_FREE char *here =
		path[0] == '/' || strcmp(path, "-") == 0 ? nullptr : getcwd(nullptr, 0);
	char *whole;

	return asprintf(&whole, "%s%s%s", here ?: "", here ? "/" : "", path) < 0 ? nullptr : whole;
}

static pid_t claim_first_pid(void)
{
	const char *inherited = secure_getenv(FIRST_PID);
	char own[16];

	if (inherited)
		return (pid_t)strtol(inherited, nullptr, 10);
	snprintf(own, sizeof(own), "%d", getpid());
	setenv(FIRST_PID, own, 1);
	return getpid();
}

/* Opening a pipe only to try it would end its reader's input. */
static int check_path(const char *path)
{
	struct output_options options = options_for(path, nullptr);
	struct output *output;
	int status = access(path, W_OK) ? output_open(&options, &output, &last_error) : 1;

	if (!status)
		output_discard(output);
	return MIN(status, 0);
}

/* A mistake is said at once, and the program runs unmeasured. */
__attribute__((constructor)) static void start_if_asked(void)
{
	const char *path = secure_getenv("REGIONSTAT_OUTPUT");
	int saved = errno, status;

	if (!path || !*path)
		return;
	at_exit.first_pid = claim_first_pid();
	at_exit.path = absolute_path(path);
	status = at_exit.path ? check_path(at_exit.path) ?: regionstat_start(nullptr) : -ENOMEM;
	if (status) {
		text_complain("%s", error_text(&last_error, status));
		free(TAKE(at_exit.path));
	}
	errno = saved;
}

/* A descendant writes only if it has regions, and puts its PID before a file's extension. */
static int write_at_exit(struct snapshot *snapshot, void *unused)
{
	const char *path = at_exit.path, *name = basename(path);
	const char *extension = strrchr(name, '.') ?: name + strlen(name);
	struct output_options options = options_for(path, nullptr);
	AUTO_FREE char *own_path = nullptr;

	(void)unused;
	if (getpid() == at_exit.first_pid)
		return write_result(snapshot, &options);
	if (!snapshot->regions.count)
		return 0;
	if (asprintf(&own_path, "%.*s.%d%s", (int)(extension - path), path, getpid(), extension) <
	    0) {
		own_path = nullptr;
		return -ENOMEM;
	}
	if (options.path && strncmp(path, "/dev/", strlen("/dev/")) != 0)
		options.path = own_path;
	return write_result(snapshot, &options);
}

__attribute__((destructor)) static void report_if_asked(void)
{
	int status = at_exit.path ? process_use_result(true, write_at_exit, nullptr) : 0;

	/* If stderr did not take the result, a complaint there could only raise SIGPIPE. */
	if (status && status != -ENOTCONN && strcmp(at_exit.path, "-") != 0)
		text_complain("%s", error_text(&last_error, status));
}

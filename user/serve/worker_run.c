/* Inside a worker: the engine's snapshots and messages -> records. */
#include "serve/worker.h"

#include "base/cleanup.h"
#include "base/lookup.h"
#include "output/text.h"

#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>

struct reporter {
	unsigned labels;
	struct lookup logged;
};

static void say(void *context, const char *message)
{
	(void)context;
	records_write_text(stdout, RECORD_MESSAGE, message);
	fflush(stdout);
}

/* For what every snapshot repeats. */
static __attribute__((format(printf, 2, 3))) void say_once(struct reporter *reporter,
							   const char *format, ...)
{
	AUTO_FREE char *message = nullptr;
	va_list arguments;
	size_t unused;

	va_start(arguments, format);
	message = text_vformat(format, arguments);
	va_end(arguments);
	if (message && !lookup_find(&reporter->logged, message, strlen(message), &unused) &&
	    lookup_set(&reporter->logged, message, strlen(message), 0) == 0)
		say(reporter, message);
}

static int deliver(void *context, struct snapshot *snapshot, struct error *error)
{
	struct reporter *reporter = context;
	int status;

	ARRAY_EACH(event, &snapshot->events)
		if (event->reason && event->asked)
			say_once(reporter, "%s is unavailable: %s", event->name, event->reason);
	/* One without a file is of a -r that may still match. */
	ARRAY_EACH(remark, &snapshot->remarks)
		say_once(reporter, "%s%s: %s",
			 remark->refused && *remark->file ? "not measuring " : "", remark->name,
			 remark->reason);
	ARRAY_EACH(note, &snapshot->notes)
		say_once(reporter, "%s", *note);
	status = records_write_report(stdout, snapshot, reporter->labels);
	if (!status && (fflush(stdout) || ferror(stdout)))
		status = error_set(error, -EPIPE, "the server has gone");
	/* Loading, planning and bursts of processes each leave megabytes of free memory. */
	malloc_trim(0);
	return status;
}

int worker_run(const struct request *request, unsigned labels)
{
	struct reporter reporter = {.labels = labels};
	struct error error = {};
	int status, exit_status;

	prctl(PR_SET_NAME, "regionstat-work");
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0) /* the server died before that */
		return -EPIPE;
	signal(SIGHUP, SIG_IGN); /* a reload by name reaches the workers too */
	/* So that what is freed lies in whole pages, which can be given back. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 1 << 14);
	status = engine_run(request,
			    &(struct sink){.deliver = deliver, .say = say, .context = &reporter},
			    &exit_status, &error);
	if (status)
		records_write_text(stdout, RECORD_FAILURE, error_text(&error, status));
	lookup_free(&reporter.logged);
	return status;
}

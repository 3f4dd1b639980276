/* The one loop: a request -> snapshots. Front ends differ only in what they do with them. */
#pragma once

#include "binaries/site_report.h"
#include "request/request.h"

/* `deliver` and `say` run on a thread of their own, so they may block without harm to the target.
 */
struct sink {
	/* Gets each interval's differences, or the whole run. A failure ends the run. */
	int (*deliver)(void *context, struct snapshot *snapshot, struct error *error);
	void (*say)(void *context, const char *message);
	site_viewer *show_sites;
	void *context;
};

/*
 * Runs until the time is up, the targets have ended or a signal says so; then waits for the
 * command. Takes over the process's signals. `exit_status` is the command's, as a shell gives it,
 * or -1.
 */
int engine_run(const struct request *request, const struct sink *sink, int *exit_status,
	       struct error *error);
